import { constants } from 'node:os';
import { resolve } from 'node:path';
import { RingstationError } from 'ringstation';

/** A failure that the user can act on, so it is shown without a stack. */
export class CommandError extends Error {}

/** Runs a program. Its signal aborts on Ctrl-C, SIGTERM, a hang-up, or when nobody reads the output any more. */
export async function runCommand(main: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const interruption = new AbortController();
  // Not `once`: under npm, one Ctrl-C arrives twice.
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interruption.abort(name));
  for (const output of [process.stdout, process.stderr])
    output.on('error', () => interruption.abort('SIGPIPE'));

  const { signal } = interruption;
  try {
    await main(signal);
  } catch (error) {
    if (signal.aborted) process.exitCode = 128 + constants.signals[signal.reason as NodeJS.Signals];
    else {
      console.error(isForeseen(error) ? withoutControls(error.message) : error);
      process.exitCode = 1;
    }
  }
}

/** A terminal would obey them. */
export const withoutControls = (text: string): string =>
  text.replaceAll(/[\p{Cc}\p{Bidi_Control}]/gu, '\uFFFD');

/** npm runs a script in the package's root, and leaves in INIT_CWD where the command was typed. */
export function typedPath(path: string): string {
  return resolve(process.env.INIT_CWD ?? '.', path);
}

export function wholeNumber(option: string, text: string, min: number, max = Infinity): number {
  const value = /^\d{1,15}$/.test(text) ? Number(text) : NaN;
  if (value >= min && value <= max) return value;
  const range = max === Infinity ? `of ${min} or more` : `from ${min} to ${max}`;
  throw new CommandError(`--${option} takes a whole number ${range}, and got "${text}".`);
}

function isForeseen(error: unknown): error is Error {
  if (error instanceof CommandError || error instanceof RingstationError) return true;
  if (!(error instanceof Error)) return false;
  return 'syscall' in error || ('code' in error && String(error.code).startsWith('ERR_PARSE_ARGS'));
}
