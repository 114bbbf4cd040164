// Node takes a CommonJS file for ESM when it has been dropped into a package of type "module".
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { compileFunction } from 'node:vm';

interface StrayModule {
  exports: unknown;
}

const SCOPE_NAMES = ['exports', 'require', 'module', '__filename', '__dirname'];

/** Runs the file, and the .js files beside it that it requires, as CommonJS. Undefined if it is not CommonJS. */
export function runAsCommonJs(
  path: string,
  loaded = new Map<string, StrayModule>(),
): StrayModule | undefined {
  if (loaded.has(path)) return loaded.get(path);
  let run: ReturnType<typeof compileFunction>;
  try {
    run = compileFunction(readFileSync(path, 'utf8'), SCOPE_NAMES, { filename: path });
  } catch {
    return undefined;
  }

  const nodeRequire = createRequire(path);
  const require = (name: string): unknown => {
    const resolved = name.startsWith('.') ? nodeRequire.resolve(name) : '';
    const stray = resolved.endsWith('.js') ? runAsCommonJs(resolved, loaded) : undefined;
    return stray ? stray.exports : nodeRequire(name);
  };
  const module = { exports: {} };
  loaded.set(path, module);
  run.call(module.exports, module.exports, Object.assign(require, nodeRequire), module, path, dirname(path));
  return module;
}
