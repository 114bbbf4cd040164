// Picks out of the program's Node options those that choose or load modules. The others are not passed on,
// because many of them (--eval, --input-type, --test, V8's flags) keep a worker from starting.

export interface Preload {
  kind: 'require' | 'loader' | 'import';
  specifier: string;
}

export interface ModuleOptions {
  /** The options that Node applies to a thread by itself. */
  execArgv: string[];
  /** In the order in which Node runs them. */
  preloads: Preload[];
}

const PRELOAD_ORDER: Preload['kind'][] = ['require', 'loader', 'import'];
const PRELOAD_KINDS = new Map<string, Preload['kind']>([
  ['-r', 'require'],
  ['require', 'require'],
  ['loader', 'loader'],
  ['import', 'import'],
]);
const WITH_VALUE = new Set(['-C', 'conditions', 'default-type', 'specifier-resolution']);
const SWITCHES = new Set([
  'addon-modules',
  'addons',
  'detect-module',
  'enable-source-maps',
  'global-search-paths',
  'import-meta-resolve',
  'json-modules',
  'network-imports',
  'preserve-symlinks',
  'require-module',
  'sqlite',
  'strip-types',
  'transform-types',
  'vm-modules',
  'wasm-modules',
]);

/** Node takes no separate value that starts with a dash, so another option's value never looks like an option. */
export function moduleOptionsOf(args: readonly string[]): ModuleOptions {
  const execArgv: string[] = [];
  const preloads: Preload[] = [];
  args.forEach((arg, index) => {
    const [, option, joinedValue] = /^(-[^=]+)(?:=(.*))?$/s.exec(arg) ?? [];
    if (!option) return;
    // An option keeps its meaning when it stops being experimental.
    const name = option.replaceAll('_', '-').replace(/^--(no-)?(experimental-)?/, '');
    const value = joinedValue ?? args[index + 1] ?? '';
    const kind = PRELOAD_KINDS.get(name);
    if (kind) preloads.push({ kind, specifier: value });
    else if (WITH_VALUE.has(name)) execArgv.push(...(joinedValue === undefined ? [arg, value] : [arg]));
    else if (SWITCHES.has(name)) execArgv.push(arg);
  });
  return {
    execArgv,
    preloads: PRELOAD_ORDER.flatMap((kind) => preloads.filter((preload) => preload.kind === kind)),
  };
}

/** Splits NODE_OPTIONS as Node does: at spaces outside double quotes, within which a backslash escapes. */
export function splitNodeOptions(text: string): string[] {
  return (text.match(/(?:"(?:\\.|[^"\\])*"|[^ "])+/gs) ?? []).map((word) =>
    word.replaceAll(/"((?:\\.|[^"\\])*)"/gs, (_, quoted: string) => quoted.replaceAll(/\\(.)/gs, '$1')),
  );
}
