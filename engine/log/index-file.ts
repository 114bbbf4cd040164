import { isOutOfDescriptors, systemCodeOf } from '../support/errors.js';
import { decodeHeader, encodeFile, HEADER_BYTES, readBody } from './file-header.js';
import type { Extent, SegmentSummary } from './segment-index.js';
import type { Volume } from './volume.js';

export const INDEX_SUFFIX = '.idx';

const SUMMARY_FIELDS = [
  'logId',
  'base',
  'end',
  'fileBytes',
  'frameBytes',
  'messageBytes',
  'firstTimeMs',
  'lastTimeMs',
  'lastIdTimeMs',
] as const;
const EXTENT_FIELDS = ['sequence', 'timeMs', 'messageBytes', 'frameBytes', 'offset'] as const;

/** An index can be rebuilt, so it is not synced, and a failure to write it is no failure. */
export function writeIndex(
  volume: Volume,
  segmentPath: string,
  summary: SegmentSummary,
  extents: Extent[],
): void {
  const numbers = new Float64Array(extents.length * EXTENT_FIELDS.length);
  let at = 0;
  for (const extent of extents) for (const field of EXTENT_FIELDS) numbers[at++] = extent[field];
  const fields = SUMMARY_FIELDS.map((field) => summary[field]);
  const file = encodeFile('index', fields, new Uint8Array(numbers.buffer));
  const path = segmentPath + INDEX_SUFFIX;
  try {
    volume.create(path, file.length);
    volume.write(path, file, 0);
  } catch (error) {
    if (!systemCodeOf(error)) throw error;
  }
  volume.close(path);
}

export function readSummary(volume: Volume, segmentPath: string): SegmentSummary | undefined {
  const path = segmentPath + INDEX_SUFFIX;
  const fields = unlessUnreadable(() => decodeHeader('index', volume.read(path, 0, HEADER_BYTES), path));
  return fields && recordOf(SUMMARY_FIELDS, (index) => fields[index]!);
}

export function readExtents(volume: Volume, segmentPath: string): Extent[] | undefined {
  const body = unlessUnreadable(() => readBody(volume, 'index', segmentPath + INDEX_SUFFIX));
  const extentBytes = 8 * EXTENT_FIELDS.length;
  return (
    body &&
    Array.from({ length: body.length / extentBytes }, (_, extent) =>
      recordOf(EXTENT_FIELDS, (index) => body.readDoubleLE(extent * extentBytes + 8 * index)),
    )
  );
}

function recordOf<Field extends string>(
  fields: readonly Field[],
  valueAt: (index: number) => number,
): Record<Field, number> {
  const record = {} as Record<Field, number>;
  fields.forEach((field, index) => (record[field] = valueAt(index)));
  return record;
}

function unlessUnreadable<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (isOutOfDescriptors(error)) throw error;
    return undefined;
  }
}
