import type { Range } from '../support/range-set.js';

/** Sequences in rising order. Most runs are consecutive, and need no list. */
export interface Run {
  readonly first: number;
  readonly count: number;
  readonly sequences: readonly number[] | undefined;
}

export function runOfSequences(sequences: number[]): Run {
  const first = sequences[0] ?? 0;
  const isConsecutive = sequences.at(-1) === first + sequences.length - 1;
  return { first, count: sequences.length, sequences: isConsecutive ? undefined : sequences };
}

export function runOfRanges(ranges: Range[]): Run {
  if (ranges.length === 1)
    return { first: ranges[0]![0], count: ranges[0]![1] - ranges[0]![0], sequences: undefined };
  const sequences: number[] = [];
  for (const [from, to] of ranges)
    for (let sequence = from; sequence < to; sequence++) sequences.push(sequence);
  return runOfSequences(sequences);
}

export function headOf(run: Run, count: number): Run {
  return { first: run.first, count, sequences: run.sequences?.slice(0, count) };
}

export function sequenceAt(run: Run, index: number): number {
  return run.sequences ? run.sequences[index]! : run.first + index;
}

/** Visits the sequences at the indexes [fromIndex, toIndex), as ranges. */
export function forEachRange(
  run: Run,
  fromIndex: number,
  toIndex: number,
  visit: (from: number, to: number) => void,
): void {
  const { sequences } = run;
  if (fromIndex >= toIndex) return;
  if (!sequences) return visit(run.first + fromIndex, run.first + toIndex);
  for (let start = fromIndex, index = fromIndex + 1; start < toIndex; index++) {
    if (index < toIndex && sequences[index] === sequences[index - 1]! + 1) continue;
    visit(sequences[start]!, sequences[index - 1]! + 1);
    start = index;
  }
}
