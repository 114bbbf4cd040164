import { alignColumns } from '../../engine/cli/text.js';

export { formatBytes, formatCount, formatNumber, formatRate, printable } from '../../engine/cli/text.js';

export type Row = [name: string, count: string, details: string];

/** Indented lines, with the names aligned left and the counts right. */
export function formatTable(rows: Row[]): string[] {
  return alignColumns(rows, [false, true, false]).map((line) => `  ${line}`);
}
