import { join } from 'node:path';
import { firstIndexWhere } from '../support/collections.js';
import { blockSizeOf, unpackBlock } from './block.js';
import { damageError } from './damage.js';
import { decodeHeader, HEADER_BYTES, readWhole } from './file-header.js';
import { scanFrames } from './frame-scan.js';
import { INDEX_SUFFIX, readExtents, readSummary, writeIndex } from './index-file.js';
import { type Extent, SegmentIndex, type SegmentSummary } from './segment-index.js';
import { NOT_IN_RING, type Span } from './span.js';
import type { Volume } from './volume.js';

export interface SegmentName {
  base: number;
  compressed: boolean;
}

export function segmentPath(directory: string, { base, compressed }: SegmentName): string {
  return join(directory, `${String(base).padStart(16, '0')}.${compressed ? 'segz' : 'seg'}`);
}

/** In order. Where a crash has left both forms of a segment, the compressed one comes second. */
export function segmentNamesIn(fileNames: string[]): SegmentName[] {
  return fileNames
    .filter((name) => /^\d{16}\.segz?$/.test(name))
    .toSorted()
    .map((name) => ({ base: Number.parseInt(name, 10), compressed: name.endsWith('z') }));
}

/** Starts an index from a segment's header. */
export function indexFromHeader(
  bytes: Buffer,
  path: string,
  { base, compressed }: SegmentName,
): SegmentIndex {
  const [logId, headerBase] = decodeHeader(compressed ? 'compressed' : 'segment', bytes, path) ?? [];
  if (logId === undefined || headerBase !== base)
    throw damageError(path, 'has a damaged header', base, Infinity);
  return new SegmentIndex(logId, base);
}

/** One file of a log. Its extents are read from the index file when they are needed. */
export class Segment {
  readonly path: string;
  readonly compressed: boolean;
  readonly summary: SegmentSummary;
  readonly #volume: Volume;
  #extents: Extent[] | undefined;

  constructor(
    volume: Volume,
    path: string,
    compressed: boolean,
    summary: SegmentSummary,
    extents?: Extent[],
  ) {
    this.#volume = volume;
    this.path = path;
    this.compressed = compressed;
    this.summary = summary;
    this.#extents = extents;
  }

  static openSealed(volume: Volume, directory: string, name: SegmentName): Segment {
    const path = segmentPath(directory, name);
    const saved = readSummary(volume, path);
    const summary = saved?.base === name.base ? saved : rebuildIndex(volume, path, name).summary;
    return new Segment(volume, path, name.compressed, summary);
  }

  get extents(): Extent[] {
    const name = { base: this.summary.base, compressed: this.compressed };
    return (this.#extents ??=
      readExtents(this.#volume, this.path) ??
      rebuildIndex(this.#volume, this.path, name, this.summary.end).extents);
  }

  saveIndex(): void {
    writeIndex(this.#volume, this.path, this.summary, this.extents);
  }

  unloadExtents(): void {
    this.#extents = undefined;
  }

  extentIndexOf(sequence: number): number {
    const { extents } = this;
    return Math.max(0, firstIndexWhere(extents.length, (index) => extents[index]!.sequence > sequence) - 1);
  }

  spanOf(extentIndex: number): Span {
    const { sequence, offset } = this.extents[extentIndex]!;
    const next = this.extents[extentIndex + 1];
    const sizeBytes = (next?.offset ?? this.summary.fileBytes) - offset;
    return this.span(offset, sizeBytes, sequence, next?.sequence ?? this.summary.end, NOT_IN_RING);
  }

  span(offset: number, sizeBytes: number, from: number, to: number, ringPosition: number): Span {
    const source = this.#volume.sourceOf(this.path);
    return {
      source,
      logId: this.summary.logId,
      offset,
      sizeBytes,
      compressed: this.compressed,
      from,
      to,
      ringPosition,
    };
  }

  read(offset: number, sizeBytes: number): Buffer {
    return this.#volume.read(this.path, offset, sizeBytes);
  }
}

export function removeSegmentFiles(volume: Volume, path: string): void {
  volume.remove(path + INDEX_SUFFIX);
  volume.remove(path);
}

/** A file that is cut short between two frames looks whole, unless its `knownEnd` is given. */
function rebuildIndex(volume: Volume, path: string, name: SegmentName, knownEnd?: number): SegmentIndex {
  const bytes = readWhole(volume, path);
  const index = indexFromHeader(bytes, path, name);
  const { summary } = index;
  if (!name.compressed)
    scanFrames(bytes, HEADER_BYTES, summary.logId, name.base, (at) => index.addFrame(bytes, at));
  else {
    for (let frames; (frames = unpackBlock(bytes, summary.fileBytes));) {
      if (scanFrames(frames, 0, summary.logId, summary.end, () => {}) < frames.length) break;
      index.addBlock(frames, blockSizeOf(bytes, summary.fileBytes));
    }
  }
  if (summary.fileBytes < bytes.length || summary.end < (knownEnd ?? 0)) {
    throw damageError(path, `is damaged at byte ${summary.fileBytes}`, summary.end, knownEnd ?? Infinity);
  }
  writeIndex(volume, path, summary, index.extents);
  return index;
}
