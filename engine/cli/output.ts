import { Socket } from 'node:net';
import { ignore } from '../support/promises.js';
import { messageOf, systemCodeOf } from '../support/errors.js';
import { CommandError } from './failure.js';
import { unlessAborted } from './interruption.js';
import type { Screen } from './progress.js';
import { printable } from './text.js';

/** After an interruption, a reader that takes nothing is waited for this long. */
const LAST_WRITE_MS = 1000;

/** Nobody reads the output any more, which is no failure. */
export class ReaderGone extends Error {}

/** Standard output. Each method resolves once the operating system has all of the bytes. */
export class Output {
  readonly isTerminal: boolean;
  readonly isPipe: boolean;
  readonly #stream: Screen;
  readonly #patience = new AbortController();

  constructor(stream: Screen, signal: AbortSignal) {
    this.isTerminal = stream.isTTY === true;
    this.isPipe = stream instanceof Socket && !this.isTerminal;
    // Each failure also reaches the callback of its write.
    this.#stream = stream.on('error', ignore);
    signal.addEventListener('abort', () => {
      setTimeout(() => this.#patience.abort(signal.reason), LAST_WRITE_MS).unref();
    });
  }

  /** The one way that leaves control characters in. */
  raw(bytes: Buffer | string): Promise<void> {
    const written = new Promise<void>((resolve, reject) => {
      this.#stream.write(bytes, (error) => (error ? reject(writeFailure(error)) : resolve()));
    });
    return unlessAborted(written, this.#patience.signal);
  }

  lines(lines: string[]): Promise<void> {
    return this.raw(printableLines(lines));
  }
}

export function printableLines(lines: string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join('');
}

function writeFailure(error: Error): Error {
  return ['EPIPE', 'ECONNRESET'].includes(systemCodeOf(error) ?? '')
    ? new ReaderGone()
    : new CommandError(`Could not write the output (${messageOf(error)}).`);
}
