import { packBlock } from './block.js';
import { encodeFile } from './file-header.js';
import { SegmentIndex, type Extent, type SegmentSummary } from './segment-index.js';
import { readSource, verifySpan, type Span } from './span.js';

const BLOCK_BYTES = 128 * 1024;

export interface CompressionJob {
  logId: number;
  base: number;
  /** The segment's extents, in order. */
  spans: Span[];
}

export interface CompressedSegment {
  file: Uint8Array;
  summary: SegmentSummary;
  extents: Extent[];
}

/** Makes the compressed form of a sealed segment, calling `breathe` after each block. */
export function compressSegment(
  { logId, base, spans }: CompressionJob,
  breathe: () => void,
): CompressedSegment {
  const index = new SegmentIndex(logId, base);
  const parts = [encodeFile('compressed', [logId, base])];
  let gathered: Buffer[] = [];
  let gatheredBytes = 0;
  for (const span of spans) {
    gathered.push(verifySpan(span, readSource(span.source, span.offset, span.sizeBytes)));
    gatheredBytes += span.sizeBytes;
    if (gatheredBytes < BLOCK_BYTES && span !== spans.at(-1)) continue;
    const frames = Buffer.concat(gathered);
    const block = packBlock(frames);
    index.addBlock(frames, block.length);
    parts.push(block);
    gathered = [];
    gatheredBytes = 0;
    breathe();
  }

  // Memory of its own, which can be moved to another thread.
  const file = new Uint8Array(index.summary.fileBytes);
  let offset = 0;
  for (const part of parts) {
    file.set(part, offset);
    offset += part.length;
  }
  // The last frames of a memory segment may have been retracted; their sequences still belong to it.
  return { file, summary: { ...index.summary, end: spans.at(-1)!.to }, extents: index.extents };
}
