import type { Worker } from 'node:worker_threads';
import type { CompressedSegment, CompressionJob } from '../../../log/compression.js';
import { replaceFileInBackground } from '../../../log/file-replacement.js';
import type { Log } from '../../../log/log.js';
import { Segment, segmentPath } from '../../../log/segment.js';
import { Deferred, ignore } from '../../../support/promises.js';
import { fromWire, type WireError } from '../../../support/errors.js';
import { startThread } from '../../../support/threads.js';
import { Alarm } from '../../../support/time.js';

export type CompressorReply = { result: CompressedSegment } | { error: WireError };

const LINGER_MS = 2000;

/** Compresses segments one at a time, on a thread that exists only while there is such work. */
export class Compressor {
  /** How many callers are waiting for a result. While any is, the thread takes no pauses. */
  readonly #hurry = new Int32Array(new SharedArrayBuffer(4));
  readonly #alarm = new Alarm(() => void this.stop());
  #thread: Worker | undefined;
  #reply: Deferred<CompressedSegment> | undefined;
  #queue: Promise<void> = Promise.resolve();

  /** Does nothing if the segment is compressed or deleted, or `isWanted` says no, by the time that its turn comes. */
  compress(log: Log, segment: Segment, isWanted: () => boolean): Promise<void> {
    const isCurrent = (): boolean => isWanted() && log.segments.all.includes(segment);
    const job = this.#queue.then(() => (isCurrent() ? this.#compress(log, segment, isCurrent) : undefined));
    this.#queue = job.catch(ignore);
    return job.catch((error: unknown) => {
      if (isCurrent()) throw error;
    });
  }

  async hurrying(work: () => Promise<void>): Promise<void> {
    Atomics.add(this.#hurry, 0, 1);
    Atomics.notify(this.#hurry, 0);
    await work().finally(() => Atomics.sub(this.#hurry, 0, 1));
  }

  async stop(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    this.#alarm.cancel();
    this.#reply?.reject(new Error('The compressor was stopped.'));
    await thread?.terminate();
  }

  async #compress(log: Log, segment: Segment, isCurrent: () => boolean): Promise<void> {
    const { volume, directory } = log.options;
    const { logId, base } = segment.summary;
    const { file, summary, extents } = await this.#run({
      logId,
      base,
      spans: segment.extents.map((_, index) => segment.spanOf(index)),
    });
    const path = segmentPath(directory, { base, compressed: true });
    if (!isCurrent() || !(await replaceFileInBackground(volume, path, file, isCurrent))) return;
    if (!log.segments.all.includes(segment)) return volume.remove(path);
    const compressed = new Segment(volume, path, true, summary, extents);
    compressed.saveIndex();
    compressed.unloadExtents();
    log.replace(segment, compressed);
  }

  async #run(job: CompressionJob): Promise<CompressedSegment> {
    this.#alarm.cancel();
    this.#reply = new Deferred();
    (this.#thread ??= this.#start()).postMessage(job);
    try {
      return await this.#reply.promise;
    } finally {
      this.#reply = undefined;
      if (this.#thread) this.#alarm.ringWithin(LINGER_MS);
    }
  }

  #start(): Worker {
    return startThread('compressor', { workerData: this.#hurry })
      .on('message', (reply: CompressorReply) => {
        if ('result' in reply) this.#reply?.resolve(reply.result);
        else this.#reply?.reject(fromWire(reply.error));
      })
      .on('error', (error) => {
        this.#reply?.reject(error);
        this.#thread = undefined;
      });
  }
}
