/*
 * A block of a compressed segment: whole frames, deflated together.
 *
 *   0  u32  CRC-32 of every later byte of the block
 *   4  u32  size of the block
 *   8  u32  size of the frames
 *  12       raw DEFLATE stream
 */
import { createRequire } from 'node:module';
import { inflateRawSync } from 'node:zlib';
import { crc32 } from '../support/crc32.js';
import type * as Fflate from 'fflate';

const BLOCK_HEADER_BYTES = 12;
const LEVEL = 3;
/** A frame with the largest message, and room to spare. */
const MAX_FRAMES_BYTES = 80 * 1024 * 1024;
/** The room for a block whose own sizes may be damaged. */
const USUAL_MAX_FRAMES_BYTES = 1024 * 1024;

let loaded: typeof Fflate | undefined;

/** Loaded at first use, because most threads never meet a compressed segment. */
const fflate = (): typeof Fflate => (loaded ??= createRequire(import.meta.url)('fflate') as typeof Fflate);

export function packBlock(frames: Uint8Array): Buffer {
  const block = Buffer.concat([
    Buffer.alloc(BLOCK_HEADER_BYTES),
    fflate().deflateSync(frames, { level: LEVEL }),
  ]);
  block.writeUInt32LE(block.length, 4);
  block.writeUInt32LE(frames.length, 8);
  block.writeUInt32LE(crc32(block.subarray(4)), 0);
  return block;
}

export const blockSizeOf = (bytes: Buffer, at: number): number => bytes.readUInt32LE(at + 4);

/** The frames of the block at `at`, or undefined if it is damaged. Safe on any bytes. */
export function unpackBlock(bytes: Buffer, at: number): Buffer | undefined {
  if (!hasPlausibleSizes(bytes, at)) return undefined;
  const end = at + blockSizeOf(bytes, at);
  if (crc32(bytes.subarray(at + 4, end)) !== bytes.readUInt32LE(at)) return undefined;
  // With a byte to spare, zlib fills one chunk of its own, and does not join several.
  const chunkSize = Math.max(bytes.readUInt32LE(at + 8) + 1, Buffer.poolSize);
  return inflateRawSync(bytes.subarray(at + BLOCK_HEADER_BYTES, end), {
    chunkSize,
    maxOutputLength: MAX_FRAMES_BYTES,
  });
}

/** Whatever a damaged block inflates to. The frames in it have checksums of their own. */
export function unpackDamagedBlock(bytes: Buffer, at: number): Buffer {
  const declaredBytes = hasPlausibleSizes(bytes, at) ? bytes.readUInt32LE(at + 8) : 0;
  const frames = Buffer.alloc(Math.max(declaredBytes, USUAL_MAX_FRAMES_BYTES));
  try {
    // Unlike zlib, fflate leaves what it had inflated when it throws.
    fflate().inflateSync(plain(bytes.subarray(at + BLOCK_HEADER_BYTES)), { out: plain(frames) });
  } catch {
    // What came before the damage is in place.
  }
  return frames;
}

/** Cheap, so that damaged bytes can be searched for the next block. */
function hasPlausibleSizes(bytes: Buffer, at: number): boolean {
  if (at + BLOCK_HEADER_BYTES > bytes.length) return false;
  const [blockBytes, framesBytes] = [blockSizeOf(bytes, at), bytes.readUInt32LE(at + 8)];
  return (
    blockBytes > BLOCK_HEADER_BYTES &&
    blockBytes <= Math.min(bytes.length - at, 2 * framesBytes) &&
    framesBytes <= MAX_FRAMES_BYTES &&
    framesBytes % 8 === 0
  );
}

const plain = ({ buffer, byteOffset, length }: Buffer): Uint8Array =>
  new Uint8Array(buffer, byteOffset, length);
