import { messageOf, RingstationError, systemCodeOf } from '../support/errors.js';

type Exports = Record<string, unknown>;
export type UserFunction = (...args: unknown[]) => unknown;

/** Node remembers a failed import, so each new try of a file needs a URL of its own. */
const failedImports = new Map<string, number>();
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

  static async load(url: string): Promise<UserModule> {
    const failures = failedImports.get(url) ?? 0;
    const target = new URL(url);
    if (failures > 0) target.searchParams.set('try', String(failures));
    try {
      if (/\.[cm]?tsx?$/.test(target.pathname)) await (typeScriptLoader ??= registerTypeScript());
      return new UserModule(url, (await import(target.href)) as Exports);
    } catch (cause) {
      failedImports.set(url, failures + 1);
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

export function loadError(message: string, cause?: unknown): RingstationError {
  return new RingstationError('HANDLER_LOAD_FAILED', message, cause === undefined ? {} : { cause });
}

const isFunction = (value: unknown): value is UserFunction => typeof value === 'function';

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
