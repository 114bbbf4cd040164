// How the examples draw on a terminal. It is borrowed from the `ringstation` command, and is not public API.
import { alignColumns } from '../../engine/cli/text.js';

export { type Progress, withProgress } from '../../engine/cli/progress.js';
export { formatBytes, formatCount, formatNumber, formatRate, printable } from '../../engine/cli/text.js';

export type Row = [name: string, count: string, details: string];

/** Indented lines, with the names aligned left and the counts right. */
export function formatTable(rows: Row[]): string[] {
  return alignColumns(rows, [false, true, false]).map((line) => `  ${line}`);
}
