// Finds the intact frames in a segment file, wherever they are and whatever lies between them.
import { countOf, ENVELOPE_BYTES, isIntact, logIdOf, sequenceOf, sizeOf } from '../frame/envelope.js';
import { copyOut } from '../support/bytes.js';
import { blockSizeOf, unpackBlock, unpackDamagedBlock } from './block.js';
import { HEADER_BYTES } from './file-header.js';
import { intactFramesIn } from './frame-scan.js';
import { indexFromHeader, type SegmentName } from './segment.js';

/** The frames of one file, in the order in which they lie there. */
interface Salvage {
  frames: Buffer[];
  /** The offset of the first byte that is not as it was written, if there is one. */
  damagedAt: number | undefined;
}

/** The id of a log, from a segment whose header may be damaged. */
export function logIdIn(bytes: Buffer, name: SegmentName): number | undefined {
  const fromHeader = headerOf(bytes, name)?.logId;
  if (fromHeader !== undefined) return fromHeader;
  for (const { content } of name.compressed ? blocksIn(bytes) : [{ content: bytes }]) {
    for (let at = 0; at + ENVELOPE_BYTES <= content.length; at += 8) {
      const sequence = sequenceOf(content, at);
      const mayBeFrame = Number.isSafeInteger(sequence) && sequence >= name.base;
      if (mayBeFrame && isIntact(content, at, logIdOf(content, at))) return logIdOf(content, at);
    }
  }
  return undefined;
}

export function salvage(bytes: Buffer, name: SegmentName, logId: number): Salvage {
  const found: Salvage = { frames: [], damagedAt: headerOf(bytes, name)?.logId === logId ? undefined : 0 };
  let expectedAt = HEADER_BYTES;
  let sequence = name.base;
  const take = (frame: Buffer): void => {
    if (sequenceOf(frame) !== sequence) found.damagedAt ??= expectedAt;
    sequence = sequenceOf(frame) + countOf(frame);
    found.frames.push(frame);
  };
  if (name.compressed) {
    for (const { content, endAt } of blocksIn(bytes)) {
      if (endAt === undefined) found.damagedAt ??= expectedAt;
      for (const [, frame] of framesOf(content, logId)) take(frame);
      expectedAt = endAt ?? expectedAt;
    }
  } else {
    for (const [at, frame] of framesOf(bytes, logId)) {
      if (at !== expectedAt) found.damagedAt ??= expectedAt;
      take(frame);
      expectedAt = at + frame.length;
    }
  }
  if (expectedAt !== bytes.length || expectedAt === HEADER_BYTES) found.damagedAt ??= expectedAt;
  return found;
}

/** The directory's own format version has been checked, so another one here is damage. */
function headerOf(bytes: Buffer, name: SegmentName): { logId: number } | undefined {
  try {
    return indexFromHeader(bytes, '', name).summary;
  } catch {
    return undefined;
  }
}

function* framesOf(bytes: Buffer, logId: number): Generator<[at: number, frame: Buffer]> {
  for (const at of intactFramesIn(bytes, 0, logId)) {
    const frame = bytes.subarray(at, at + sizeOf(bytes, at));
    // Bytes that were lost or inserted before it may have moved it off its alignment.
    yield [at, at % 8 === 0 ? frame : copyOut(frame.buffer, frame.byteOffset, frame.length)];
  }
}

/** Each intact block, and without an `endAt`, what can be had from the first block of each damaged stretch. */
function* blocksIn(bytes: Buffer): Generator<{ content: Buffer; endAt: number | undefined }> {
  let isInDamage = false;
  // Damage to the header may have moved the first block into its place.
  let at = 0;
  while (at < HEADER_BYTES && !unpackBlock(bytes, at)) at++;
  while (at < bytes.length) {
    const content = unpackBlock(bytes, at);
    if (content) yield { content, endAt: (at += blockSizeOf(bytes, at)) };
    else {
      if (!isInDamage) yield { content: unpackDamagedBlock(bytes, at), endAt: undefined };
      at++;
    }
    isInDamage = !content;
  }
}
