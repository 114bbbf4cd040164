const threeDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function formatNumber(value: number | undefined, unit = ''): string {
  return value === undefined ? '-' : threeDigits.format(value) + unit;
}

/** The first column is aligned left and the others right. */
export function alignColumns(rows: string[][]): string[] {
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) =>
    row
      .map((cell, column) => (column === 0 ? cell.padEnd(widthOf(column)) : cell.padStart(widthOf(column))))
      .join('   ')
      .trimEnd(),
  );
}
