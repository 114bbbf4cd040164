import type { Writable } from 'node:stream';
import { ignore } from '../support/promises.js';

const BAR_WIDTH = 24;
const TERMINAL_INTERVAL_MS = 100;
const LOG_INTERVAL_MS = 2000;
const CLEAR_LINE = '\r\u001b[K';

/** A stream that may lead to a terminal. */
export type Screen = Writable & { isTTY?: boolean; columns?: number };

export interface Progress {
  /** From 0 to 1, or undefined when the end is not known. */
  fraction: number | undefined;
  text: string;
}

/** Shows what `measure` reports on stderr while `work` runs: in place on a terminal, else a line now and then. */
export async function withProgress<Result>(
  measure: () => Progress | Promise<Progress>,
  work: () => Promise<Result>,
  stderr: Screen = process.stderr,
): Promise<Result> {
  const isInPlace = canOverwrite(stderr);
  let isWorking = true;

  const show = async (): Promise<void> => {
    const { fraction, text } = await measure();
    if (!isWorking) return;
    const line = `  ${fraction === undefined ? '' : bar(fraction)}${text}`;
    // A line that wraps cannot be overwritten.
    stderr.write(isInPlace ? CLEAR_LINE + line.slice(0, (stderr.columns || 80) - 1) : `${line}\n`);
    timer.refresh();
  };
  // Whatever makes measuring fail also fails the work, which reports it.
  const timer = setTimeout(
    () => void show().catch(ignore),
    isInPlace ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS,
  );

  try {
    return await work();
  } finally {
    isWorking = false;
    clearTimeout(timer);
    clearProgress(stderr);
  }
}

/** Makes way for another line. The progress comes back below it. */
export function clearProgress(stderr: Screen): void {
  if (canOverwrite(stderr)) stderr.write(CLEAR_LINE);
}

function canOverwrite({ isTTY = false }: Screen): boolean {
  return isTTY && process.env.TERM !== 'dumb';
}

function bar(fraction: number): string {
  const percent = Math.floor(100 * Math.min(1, Math.max(0, fraction)));
  const filled = '█'.repeat(Math.round((BAR_WIDTH * percent) / 100));
  return `${filled.padEnd(BAR_WIDTH, '░')} ${String(percent).padStart(3)}%  `;
}
