/*
 * A block of a compressed segment: whole frames, deflated together.
 *
 *   0  u32  CRC-32 of every later byte of the block
 *   4  u32  size of the block
 *   8  u32  size of the frames
 *  12       raw DEFLATE stream
 */
import { createRequire } from 'node:module';
import { crc32 } from 'node:zlib';
import type * as Fflate from 'fflate';

const BLOCK_HEADER_BYTES = 12;
const LEVEL = 3;

/** Loaded at first use, because most threads never meet a compressed segment. */
const fflate = (): typeof Fflate => createRequire(import.meta.url)('fflate') as typeof Fflate;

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
  if (at + BLOCK_HEADER_BYTES > bytes.length) return undefined;
  const end = at + blockSizeOf(bytes, at);
  if (end <= at + BLOCK_HEADER_BYTES || end > bytes.length) return undefined;
  if (crc32(bytes.subarray(at + 4, end)) !== bytes.readUInt32LE(at)) return undefined;
  const frames = new Uint8Array(bytes.readUInt32LE(at + 8));
  const deflated = new Uint8Array(
    bytes.buffer,
    bytes.byteOffset + at + BLOCK_HEADER_BYTES,
    end - at - BLOCK_HEADER_BYTES,
  );
  fflate().inflateSync(deflated, { out: frames });
  return Buffer.from(frames.buffer);
}
