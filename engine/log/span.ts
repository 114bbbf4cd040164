import { countOf, isIntact, sequenceOf, sizeOf } from '../frame/envelope.js';
import type { RingstationError } from '../support/errors.js';
import { unpackBlock } from './block.js';
import { damageError } from './damage.js';
import { DiskVolume } from './disk-volume.js';
import { readMemory } from './memory-volume.js';
import type { Source } from './volume.js';

export const NOT_IN_RING = -1;

/** Whole frames that lie side by side in a segment. Plain data, so that any thread can be sent to read them. */
export interface Span {
  source: Source;
  logId: number;
  offset: number;
  sizeBytes: number;
  /** If set, the bytes are one compressed block. */
  compressed: boolean;
  /** The sequences in it are [from, to). */
  from: number;
  to: number;
  /** Where the same bytes were in the partition's ring. */
  ringPosition: number;
}

const disk = new DiskVolume();

export function readSource(source: Source, offset: number, sizeBytes: number): Buffer {
  return typeof source === 'string'
    ? disk.read(source, offset, sizeBytes)
    : readMemory(source, offset, sizeBytes);
}

/** Turns a span's stored bytes into its frames, checking each one that comes from a disk. */
export function verifySpan(span: Span, stored: Buffer): Buffer {
  const frames = span.compressed ? unpackBlock(stored, 0) : stored;
  if (!frames || stored.length < span.sizeBytes) throw damageIn(span);
  let end = span.from;
  for (let at = 0; typeof span.source === 'string' && at < frames.length; at += sizeOf(frames, at)) {
    // A write that lands in the wrong place leaves intact frames out of order. Gaps are a memory station's drops.
    if (!isIntact(frames, at, span.logId) || sequenceOf(frames, at) < end) throw damageIn(span);
    end = sequenceOf(frames, at) + countOf(frames, at);
  }
  if (sequenceOf(frames) !== span.from || end > span.to) throw damageIn(span);
  return frames;
}

function damageIn({ source, offset, sizeBytes, from, to }: Span): RingstationError {
  const path = typeof source === 'string' ? source : 'A memory segment';
  return damageError(path, `is damaged between bytes ${offset} and ${offset + sizeBytes}`, from, to);
}
