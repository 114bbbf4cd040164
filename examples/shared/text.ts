const UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

export function formatNumber(value: number): string {
  const isExtreme = value !== 0 && (Math.abs(value) < 0.01 || Math.abs(value) > Number.MAX_SAFE_INTEGER);
  return isExtreme ? value.toExponential(2) : value.toLocaleString('en-US', { maximumFractionDigits: 2 });
}

export function formatCount(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatBytes(sizeBytes: number): string {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log10(Math.max(1, sizeBytes)) / 3));
  return `${(sizeBytes / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${UNITS[power]}`;
}

export function formatRate(count: number, elapsedMs: number): string {
  const rate = (1000 * count) / Math.max(1, elapsedMs);
  return rate >= 1e6 ? `${(rate / 1e6).toFixed(2)} million` : formatNumber(Math.round(rate));
}

export type Row = [name: string, count: string, details: string];

/** Indented lines, with the names aligned left and the counts right. */
export function formatTable(rows: Row[]): string[] {
  const nameWidth = Math.max(...rows.map(([name]) => name.length));
  const countWidth = Math.max(...rows.map(([, count]) => count.length));
  return rows.map(([name, count, details]) =>
    `  ${name.padEnd(nameWidth)}  ${count.padStart(countWidth)}  ${details}`.trimEnd(),
  );
}

/** Escapes what a terminal would obey instead of showing, and cuts the text to `maxLength` characters. */
export function printable(text: string, maxLength = Infinity): string {
  const escaped = text.replaceAll(
    /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  const characters = Array.from(escaped);
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 1).join('')}…` : escaped;
}
