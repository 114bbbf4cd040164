import { CommandError } from './command.js';
import type { Input } from './input.js';
import { formatBytes, formatCount, formatNumber, formatRate, type Progress } from './terminal.js';

/** How far the reader has come. */
export interface Sent {
  lines: number;
  fileBytes: number;
}

export type Total = [name: string, expected: number, found: number];

export function lineProgress(doneLines: number, sent: Sent, input: Input, elapsedMs: number): Progress {
  const doneBytes = (sent.fileBytes * doneLines) / Math.max(1, sent.lines);
  return {
    fraction: input.sizeBytes > 0 ? doneBytes / input.sizeBytes : undefined,
    text: `${formatNumber(doneLines)} lines, ${formatRate(doneLines, elapsedMs)} a second`,
  };
}

export function describePace({ lines, fileBytes }: Sent, elapsedMs: number): string {
  const time = `${(elapsedMs / 1000).toFixed(2)} s`;
  return `${formatCount(lines, 'line')} (${formatBytes(fileBytes)}) in ${time}: ${formatRate(lines, elapsedMs)} a second`;
}

export function requireEqual(totals: Total[]): void {
  for (const [name, expected, found] of totals) {
    if (found !== expected)
      throw new CommandError(`The totals differ: ${expected} ${name} went in, and ${found} came out.`);
  }
}
