import type { BadLine } from '../shared/ndjson.js';
import { formatCount, formatNumber, printable } from '../shared/terminal.js';

export const MAX_LISTED_LINES = 10;

/** Counts every bad line, and keeps only the first few. */
export class BadLines {
  count = 0;
  #first: BadLine[] = [];

  /** `lines` are the first of `count` bad lines. */
  add(lines: BadLine[], count = lines.length): void {
    this.count += count;
    this.#first = [...this.#first, ...lines].sort((a, b) => a.number - b.number).slice(0, MAX_LISTED_LINES);
  }

  toString(): string {
    const unlisted = this.count - this.#first.length;
    return [
      `Skipped ${formatCount(this.count, 'line')}:`,
      ...this.#first.map(({ number, reason }) => `  line ${number}: ${printable(reason, 120)}`),
      ...(unlisted > 0 ? [`  and ${formatNumber(unlisted)} more`] : []),
    ].join('\n');
  }
}
