import { randomInt } from 'node:crypto';
import { countOf, sequenceOf, timeOf } from '../frame/envelope.js';
import type { Stamp } from '../frame/frame.js';
import { RangeSet, type Range } from '../support/range-set.js';
import { nextTurn } from '../support/time.js';
import { rereading } from './rereading.js';
import { noteStamps, RESERVED } from './segment-opening.js';
import { readSegment } from './segment-reading.js';
import { segmentNamesIn, segmentPath, type SegmentName } from './segment.js';
import { STARTED, tombstonesIn } from './tombstones.js';
import type { Volume } from './volume.js';

/** What is wrong in one stretch of a log, and all that `mend` needs to put it right. */
export interface Fault {
  path: string;
  problem: string;
  /** Sequences that no intact frame holds. The last range ends at Infinity if the log's end is unknown. */
  lost: Range[];
  /** The damaged segment, in one form or both, whose frames before `limit` are to be written again. */
  rewrite: SegmentName[];
  limit: number;
  /** Set if the log needs a new last segment. No message is known to have had this sequence. */
  knownEnd: number | undefined;
  logId: number;
  timeMs: number;
  stamps: Map<string, Stamp>;
}

interface Inspection {
  faults: Fault[];
  notes: string[];
  messages: number;
}

/** What a log says of its end. */
export interface LogEnd {
  end: number;
  stamps: Map<string, Stamp>;
}

/** How far the inspection has got. */
interface Cursor extends LogEnd {
  base: number;
  logId: number | undefined;
  timeMs: number;
}

interface Step extends Inspection {
  frames: Buffer[];
  next: Cursor;
  isLast: boolean;
}

/** Reads every byte of a log, a segment at a time. Groups are known to have seen the sequences before `seenEnd`. */
export async function inspectLog(
  volume: Volume,
  directory: string,
  seenEnd: number,
  visit: (frame: Buffer) => void,
): Promise<Inspection & LogEnd> {
  const inspection: Inspection = { faults: [], notes: [], messages: 0 };
  let cursor: Cursor = { base: 0, end: 1, logId: undefined, timeMs: 0, stamps: new Map() };
  for (let isLast = false; !isLast;) {
    const from = cursor;
    const step = await rereading(
      () => inspectNext(volume, directory, from, seenEnd),
      ({ faults }) => faults.length === 0,
    );
    step.frames.forEach(visit);
    inspection.faults.push(...step.faults);
    inspection.notes.push(...step.notes);
    inspection.messages += step.messages;
    ({ next: cursor, isLast } = step);
    await nextTurn();
  }
  return { ...inspection, end: cursor.end, stamps: cursor.stamps };
}

/** Looks at the first segment after the cursor, and at the gap after it. */
function inspectNext(volume: Volume, directory: string, cursor: Cursor, seenEnd: number): Step {
  const fileNames = volume.list(directory);
  const accounted = new RangeSet([...tombstonesIn(fileNames, 'gone'), ...tombstonesIn(fileNames, 'skipped')]);
  const later = segmentNamesIn(fileNames).filter(({ base }) => base > cursor.base);
  const forms = later.filter(({ base }) => base === later[0]!.base);
  const name = forms.at(-1);
  const limit = later[forms.length]?.base ?? Infinity;
  const next = { ...cursor, base: name?.base ?? cursor.base, stamps: new Map(cursor.stamps) };
  const step: Step = {
    faults: [],
    notes: [],
    messages: 0,
    frames: [],
    next,
    isLast: limit === Infinity,
  };
  const report = (path: string, problem: string, lost: Range[], more: Partial<Fault> = {}): void => {
    const { logId = randomInt(1, 2 ** 32), timeMs, stamps } = next;
    step.faults.push({
      path,
      problem,
      lost,
      rewrite: [],
      limit,
      knownEnd: undefined,
      logId,
      timeMs,
      stamps,
      ...more,
    });
  };
  const reportMissingEnd = (from: number): void => {
    const first = accounted.firstAbsent(from);
    const path = segmentPath(directory, { base: first, compressed: false });
    report(path, 'is missing', [[first, Infinity]], { knownEnd: Math.max(first, seenEnd) });
  };

  if (!name) {
    if (seenEnd > 1 || accounted.size > 0 || fileNames.includes(STARTED)) reportMissingEnd(cursor.end);
    return step;
  }
  for (const [from, to] of accounted.gaps(cursor.end, name.base))
    report(segmentPath(directory, { base: from, compressed: false }), 'is missing', [[from, to]]);

  const path = segmentPath(directory, name);
  const reading = readSegment(volume, directory, forms, limit, cursor.logId);
  const { logId, index, isActive, damagedAt, endsWhole } = reading;
  if (reading.isTorn)
    step.notes.push(`${path} ends in an unfinished write, which the next opening sets aside.`);
  step.frames = reading.frames;
  next.logId = logId;
  next.end = name.base;
  for (const frame of step.frames) {
    step.messages += countOf(frame);
    next.end = sequenceOf(frame) + countOf(frame);
    next.timeMs = Math.max(next.timeMs, timeOf(frame));
    noteStamps(next.stamps, frame);
    accounted.add(sequenceOf(frame), next.end);
  }

  const matchesIndex =
    !index || (index.logId === logId && index.fileBytes === reading.fileBytes && index.end === next.end);
  if (!isActive && !index) step.notes.push(`${path} has no usable index, which the next opening rebuilds.`);
  if (damagedAt !== undefined || !matchesIndex) {
    const problem = damagedAt === undefined ? 'does not match its index' : `is damaged at byte ${damagedAt}`;
    if (limit !== Infinity) next.end = limit;
    else if (endsWhole) next.end = Math.max(next.end, seenEnd);
    const lost = [...accounted.gaps(name.base, next.end)];
    if (limit === Infinity && !endsWhole) lost.push([next.end, Infinity]);
    report(path, problem, lost, {
      rewrite: forms,
      knownEnd: limit === Infinity ? Math.max(next.end, seenEnd) : undefined,
    });
  } else if (limit === Infinity && !isActive) reportMissingEnd(next.end);
  else if (
    isActive &&
    seenEnd > Math.max(accounted.firstAbsent(next.end), next.stamps.get(RESERVED)?.sequence ?? 0)
  )
    report(path, 'ends before messages that a group has settled', [[next.end, Infinity]], {
      rewrite: forms,
      knownEnd: seenEnd,
    });
  return step;
}
