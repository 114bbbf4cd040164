// A pool thread runs the program's preloads itself, before its first user module. Given to Node as options, they
// would run on idle threads too, and one that throws would leave Piscina with a task and no thread to fail it on.
import { createRequire, register } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../support/errors.js';
import { importFrom } from './import-from.js';
import { moduleOptionsOf, type Preload, splitNodeOptions } from './node-options.js';
import { isTsx, registerTsx, tsxParent } from './tsx.js';

export interface ProgramPreloads {
  /** The file that their specifiers are relative to. */
  parent: string;
  preloads: Preload[];
}

/** Taken early, because Node resolves preloads before the program can change its directory. */
const startDirectory = currentDirectory();
let program: ProgramPreloads | undefined;
let preloaded: Promise<void> | undefined;

/** Node runs those of NODE_OPTIONS on every thread, but there tsx may decline to register. */
export function programPreloads(): ProgramPreloads {
  const inherited = moduleOptionsOf(splitNodeOptions(process.env.NODE_OPTIONS ?? '')).preloads;
  return {
    parent: join(startDirectory, '[preload]'),
    preloads: [
      ...inherited.filter(({ specifier }) => isTsx(specifier)),
      ...moduleOptionsOf(process.execArgv).preloads,
    ],
  };
}

export function adoptPreloads(preloads: ProgramPreloads): void {
  program = preloads;
}

/** Runs the adopted preloads, once per thread. After a failure, the next call takes up those that are left. */
export function runPreloads(): Promise<void> {
  return (preloaded ??= runRemaining().catch((error: unknown) => {
    preloaded = undefined;
    throw error;
  }));
}

async function runRemaining(): Promise<void> {
  if (!program) return;
  const { parent, preloads } = program;
  for (let next = preloads[0]; next; next = preloads[0]) {
    const { kind, specifier } = next;
    try {
      if (isTsx(specifier)) await registerTsx(tsxParent(parent, specifier));
      else if (kind === 'require') createRequire(parent)(specifier);
      else if (kind === 'loader') register(specifier, pathToFileURL(parent));
      else await importFrom(parent, specifier);
    } catch (cause) {
      throw new Error(`the program's --${kind} ${specifier} failed on a pool thread: ${messageOf(cause)}`, {
        cause,
      });
    }
    preloads.shift();
  }
}

/** A program may run in a directory that has been deleted. */
function currentDirectory(): string {
  try {
    return process.cwd();
  } catch {
    return '/';
  }
}
