import { countOf, flagsOf, HAS_IDS, messageBytesOf, sequenceOf, sizeOf, timeOf } from '../frame/envelope.js';
import { HEADER_BYTES } from './file-header.js';

/** A point in a log, just before the message `sequence`. Every field grows along the log. */
export interface Mark {
  sequence: number;
  /** The time of that message; Infinity at the end. */
  timeMs: number;
  messageBytes: number;
  /** The size of the frames before it, uncompressed. */
  frameBytes: number;
}

/** The start of a run of frames that is read as a whole. Its mark counts from the start of the segment. */
export interface Extent extends Mark {
  offset: number;
}

export interface SegmentSummary {
  logId: number;
  base: number;
  end: number;
  fileBytes: number;
  frameBytes: number;
  messageBytes: number;
  firstTimeMs: number;
  lastTimeMs: number;
  /** The time of the last frame that carries message ids, or 0. */
  lastIdTimeMs: number;
}

const EXTENT_BYTES = 64 * 1024;
const EXTENT_FRAMES = 64;

/** Builds a segment's summary and sparse index from its frames, as they are appended or scanned. */
export class SegmentIndex {
  readonly summary: SegmentSummary;
  readonly extents: Extent[] = [];
  #framesInExtent = 0;

  constructor(logId: number, base: number) {
    this.summary = {
      logId,
      base,
      end: base,
      fileBytes: HEADER_BYTES,
      frameBytes: 0,
      messageBytes: 0,
      firstTimeMs: Infinity,
      lastTimeMs: 0,
      lastIdTimeMs: 0,
    };
  }

  addFrame(bytes: Buffer, at: number): void {
    const extent = this.extents.at(-1);
    const isFull =
      !extent ||
      this.summary.fileBytes - extent.offset >= EXTENT_BYTES ||
      this.#framesInExtent >= EXTENT_FRAMES;
    if (isFull && countOf(bytes, at) > 0) this.#startExtent(bytes, at);
    this.#count(bytes, at);
    this.summary.fileBytes += sizeOf(bytes, at);
  }

  addBlock(frames: Buffer, blockBytes: number): void {
    this.#startExtent(frames, 0);
    for (let at = 0; at < frames.length; at += sizeOf(frames, at)) this.#count(frames, at);
    this.summary.fileBytes += blockBytes;
  }

  /** Takes back the bytes of the last frame. Its sequences stay used. */
  retract(sizeBytes: number, messageBytes: number): void {
    const { summary } = this;
    summary.fileBytes -= sizeBytes;
    summary.frameBytes -= sizeBytes;
    summary.messageBytes -= messageBytes;
    this.#framesInExtent--;
    if (this.extents.at(-1)?.offset === summary.fileBytes) this.extents.pop();
  }

  #startExtent(bytes: Buffer, at: number): void {
    const { messageBytes, frameBytes, fileBytes: offset } = this.summary;
    this.extents.push({
      sequence: sequenceOf(bytes, at),
      timeMs: timeOf(bytes, at),
      messageBytes,
      frameBytes,
      offset,
    });
    this.#framesInExtent = 0;
  }

  #count(bytes: Buffer, at: number): void {
    const { summary } = this;
    const count = countOf(bytes, at);
    this.#framesInExtent++;
    if (count === 0) return;
    summary.end = sequenceOf(bytes, at) + count;
    summary.frameBytes += sizeOf(bytes, at);
    summary.messageBytes += messageBytesOf(bytes, at);
    summary.lastTimeMs = timeOf(bytes, at);
    summary.firstTimeMs = Math.min(summary.firstTimeMs, summary.lastTimeMs);
    if (flagsOf(bytes, at) & HAS_IDS) summary.lastIdTimeMs = summary.lastTimeMs;
  }
}
