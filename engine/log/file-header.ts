/*
 * The start of every file, little-endian.
 *
 *   0  8 bytes  magic, which names the kind of file
 *   8  u32      format version
 *  12  u32      CRC-32 of bytes 16 to 96
 *  16  u32      CRC-32 of the body, in files that are written once
 *  20  u32      0
 *  24  9 × f64  fields, whose meaning depends on the kind
 */
import { basename, dirname } from 'node:path';
import { crc32 } from '../support/crc32.js';
import { RingstationError } from '../support/errors.js';
import type { Volume } from './volume.js';

export const FORMAT_VERSION = 2;
export const HEADER_BYTES = 96;

const FIELD_COUNT = 9;
const NO_BODY = Buffer.alloc(0);
const MAGICS = {
  directory: 'RINGSDIR',
  station: 'RINGSSTN',
  schemas: 'RINGSSCH',
  segment: 'RINGSSEG',
  compressed: 'RINGSSGZ',
  index: 'RINGSIDX',
  journal: 'RINGSJNL',
  torn: 'RINGSTRN',
  running: 'RINGSRUN',
  wal: 'RINGSWAL',
};

export type FileKind = keyof typeof MAGICS;

export function encodeFile(kind: FileKind, fields: readonly number[], body: Uint8Array = NO_BODY): Buffer {
  const file = Buffer.alloc(HEADER_BYTES + body.length);
  file.write(MAGICS[kind], 0, 'latin1');
  file.writeUInt32LE(FORMAT_VERSION, 8);
  file.writeUInt32LE(crc32(body), 16);
  fields.forEach((field, index) => file.writeDoubleLE(field, 24 + 8 * index));
  file.writeUInt32LE(crc32(file.subarray(16, HEADER_BYTES)), 12);
  file.set(body, HEADER_BYTES);
  return file;
}

/** The header's fields, or undefined if it is damaged. Throws if a newer version wrote it. */
export function decodeHeader(kind: FileKind, bytes: Buffer, path: string): number[] | undefined {
  if (bytes.length < 12 || bytes.toString('latin1', 0, 8) !== MAGICS[kind]) return undefined;
  const version = bytes.readUInt32LE(8);
  // This file is never synced, so a power cut can garble its version, and nothing in it must be understood.
  if (version > FORMAT_VERSION && kind === 'running') return undefined;
  if (version > FORMAT_VERSION) {
    throw new RingstationError(
      'NEWER_FORMAT',
      `${path} has format version ${version}, and this Ringstation reads up to version ${FORMAT_VERSION}. Upgrade Ringstation.`,
    );
  }
  if (bytes.length < HEADER_BYTES || crc32(bytes.subarray(16, HEADER_BYTES)) !== bytes.readUInt32LE(12))
    return undefined;
  return Array.from({ length: FIELD_COUNT }, (_, index) => bytes.readDoubleLE(24 + 8 * index));
}

/** The body of a file that `encodeFile` made, or undefined if the file is damaged. */
export function readBody(volume: Volume, kind: FileKind, path: string): Buffer | undefined {
  const file = readWhole(volume, path);
  const body = file.subarray(HEADER_BYTES);
  return decodeHeader(kind, file, path) && crc32(body) === file.readUInt32LE(16) ? body : undefined;
}

export function exists(volume: Volume, path: string): boolean {
  return volume.list(dirname(path)).includes(basename(path));
}

export function readWhole(volume: Volume, path: string): Buffer {
  return volume.read(path, 0, volume.sizeOf(path));
}
