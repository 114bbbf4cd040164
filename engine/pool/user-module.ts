import { readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileFunction } from 'node:vm';
import { loadError } from '../support/common-errors.js';
import { messageOf, systemCodeOf } from '../support/errors.js';

type Exports = Record<string, unknown>;
export type UserFunction = (...args: unknown[]) => unknown;

/** Node remembers a failed import, so each new try of a file needs a URL of its own. */
const failedImports = new Map<string, number>();
const loadedVersions = new Map<string, string>();
let typeScriptLoader: Promise<void> | undefined;

/** A user's ESM, CommonJS or TypeScript module. */
export class UserModule {
  readonly #url: string;
  /** Interop between the module systems wraps the exports in `default` up to twice. */
  readonly #layers: unknown[];

  private constructor(url: string, namespace: Exports) {
    this.#url = url;
    this.#layers = [namespace, namespace.default, (namespace.default as Exports | undefined)?.default];
  }

  /** A `version` other than the one that the file was last loaded under has it read again. */
  static async load(url: string, version = ''): Promise<UserModule> {
    const target = new URL(url);
    const path = target.protocol === 'file:' ? fileURLToPath(target) : undefined;
    const key = `${version} ${url}`;
    const failures = failedImports.get(key) ?? 0;
    if (path && (version || failures > 0)) target.searchParams.set('load', `${version}-${failures}`);
    try {
      if (path && version && loadedVersions.get(url) !== version)
        delete createRequire(path).cache[realpathSync(path)];
      loadedVersions.set(url, version);
      if (/\.[cm]?tsx?$/.test(target.pathname)) await (typeScriptLoader ??= registerTypeScript());
      const namespace = await import(target.href).catch((error: unknown) => runAsCommonJs(path, error));
      return new UserModule(url, namespace as Exports);
    } catch (cause) {
      failedImports.set(key, failures + 1);
      throw loadError(`Could not load ${url}: ${messageOf(cause)}`, cause);
    }
  }

  optional(name: string): UserFunction | undefined {
    return this.#layers.map((layer) => (layer as Exports | undefined)?.[name]).find(isFunction);
  }

  /** The export `name`, or without one `handler` or else the default export. */
  main(name: string | undefined): UserFunction {
    const found =
      name && name !== 'default'
        ? this.optional(name)
        : ((name ? undefined : this.optional('handler')) ?? this.#layers.find(isFunction));
    if (found) return found;
    throw loadError(
      `${this.#url} exports no function ${name ? `"${name}"` : 'as "handler" or by default'}. Name the right one with "export".`,
    );
  }
}

const isFunction = (value: unknown): value is UserFunction => typeof value === 'function';

/** Node takes a CommonJS file for ESM when it has been dropped into a package of type "module". */
function runAsCommonJs(path: string | undefined, importError: unknown): Exports {
  const isMistaken =
    importError instanceof SyntaxError || messageOf(importError).includes('in ES module scope');
  if (!path?.endsWith('.js') || !isMistaken) throw importError;
  const module = { exports: {} };
  const scope = {
    exports: module.exports,
    require: createRequire(path),
    module,
    __filename: path,
    __dirname: dirname(path),
  };
  let run: UserFunction;
  try {
    run = compileFunction(readFileSync(path, 'utf8'), Object.keys(scope), { filename: path }) as UserFunction;
  } catch {
    throw importError;
  }
  run.apply(module.exports, Object.values(scope));
  return { default: module.exports };
}

async function registerTypeScript(): Promise<void> {
  try {
    for (const loader of await Promise.all([import('tsx/esm/api'), import('tsx/cjs/api')])) loader.register();
  } catch (error) {
    if (systemCodeOf(error) !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new Error('a TypeScript module needs the package tsx. Install it, or pass the compiled file.', {
      cause: error,
    });
  }
}
