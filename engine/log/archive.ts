import { replaceFileInBackground } from './file-replacement.js';
import { writeIndex } from './index-file.js';
import { SegmentList } from './segment-list.js';
import { removeSegmentFiles, Segment, segmentNamesIn, segmentPath } from './segment.js';
import type { Volume } from './volume.js';

/** Copies of one partition's expired segments. It may be on another disk, and may be pruned by hand. */
export class Archive {
  readonly #volume: Volume;
  readonly #directory: string;

  constructor(volume: Volume, directory: string) {
    this.#volume = volume;
    this.#directory = directory;
  }

  /** Durable when it resolves. Copying a segment a second time is harmless. */
  async add(segment: Segment): Promise<void> {
    const { summary, compressed, extents } = segment;
    const path = segmentPath(this.#directory, { base: summary.base, compressed });
    this.#volume.makeDirectory(this.#directory);
    await replaceFileInBackground(this.#volume, path, segment.read(0, summary.fileBytes), () => true);
    writeIndex(this.#volume, path, summary, extents);
    removeSegmentFiles(
      this.#volume,
      segmentPath(this.#directory, { base: summary.base, compressed: !compressed }),
    );
  }

  /** The segments that are there now, from the one that may hold `sequence`. Each is opened when it is reached. */
  *segmentsFrom(sequence: number): Generator<SegmentList> {
    const names = segmentNamesIn(this.#volume.list(this.#directory));
    for (const [index, name] of names.entries()) {
      if ((names[index + 1]?.base ?? Infinity) <= sequence) continue;
      yield new SegmentList([Segment.openSealed(this.#volume, this.#directory, name)]);
    }
  }
}
