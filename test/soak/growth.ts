import { sorted } from '../helpers/lists.js';

/** Caches, heaps, retention and the idempotency window are all full by then. */
export const WARM_UP_MS = 120_000;
/** Fewer samples than this after the warm-up say nothing about a trend. */
const MIN_JUDGED_MS = 120_000;

const MIB = 2 ** 20;

/** A measure grows if its late median is over `limitOf` its early one. The margins are for noise. */
export const MEASURES = {
  residentBytes: { title: 'resident MiB', unit: MIB, limitOf: (early) => early * 1.1 },
  appHeapBytes: { title: 'app heap MiB', unit: MIB, limitOf: (early) => early * 1.25 },
  writerHeapBytes: { title: 'writer heap MiB', unit: MIB, limitOf: (early) => early * 1.25 },
  openFiles: { title: 'open files', unit: 1, limitOf: (early) => early + 5 },
  diskBytes: { title: 'disk MiB', unit: MIB, limitOf: (early) => early * 1.5 },
};

export function medianOf(samples, measure) {
  const values = sorted(samples.flatMap((sample) => sample[measure] ?? []));
  return values[values.length >> 1];
}

/** The first and the last third after the warm-up. */
export function thirdsOf(samples) {
  const warm = samples.filter(({ atMs }) => atMs >= WARM_UP_MS);
  const third = Math.ceil(warm.length / 3);
  return [warm.slice(0, third), warm.slice(-third)];
}

/** Undefined for a run that is too short. */
export function judgeGrowth(samples) {
  if (!(samples.at(-1)?.atMs >= WARM_UP_MS + MIN_JUDGED_MS)) return undefined;
  return Object.entries(MEASURES).map(([measure, { limitOf }]) => {
    const [early, late] = thirdsOf(samples).map((third) => medianOf(third, measure));
    return { measure, early, late, grows: late > limitOf(early) };
  });
}
