import Module from 'node:module';

interface CompilableModule extends Module {
  _compile(source: string, path: string): void;
}

/** Imports as the file at `path` would, which need not exist. Node's public ways to do so print a warning. */
export function importFrom(path: string, specifier: string): Promise<unknown> {
  const module = new Module(path) as CompilableModule;
  // oxlint-disable-next-line no-underscore-dangle -- Node's name
  module._compile('module.exports = (specifier) => import(specifier);', path);
  return (module.exports as (specifier: string) => Promise<unknown>)(specifier);
}
