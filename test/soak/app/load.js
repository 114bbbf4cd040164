import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { sendStream, streamsWhere } from './streams.js';

const COMPACT_EVERY_MS = 5000;

export const sharedWord = (value = 0) => new Int32Array(new SharedArrayBuffer(4)).fill(value);

/** The producers and compactions, from construction until `stop`. */
export class Load {
  #broker;
  #nextNumbers;
  #stopping = sharedWord();
  #work;
  #compaction = Promise.resolve();
  #compactionTimer;
  #thread;
  #threadExit;

  constructor(broker, nextNumbers) {
    this.#broker = broker;
    this.#nextNumbers = nextNumbers;
    const isStopping = () => this.#stopping[0] === 1;
    this.#work = streamsWhere(false).map((stream) =>
      sendStream(broker, stream, nextNumbers[stream], isStopping),
    );
    this.#startThread();
    this.#compactionTimer = setInterval(() => this.compact(), COMPACT_EVERY_MS);
  }

  /** Segments seal at 32 MiB by themselves. This makes rolling, compressing and deleting them frequent. */
  compact() {
    this.#compaction = this.#compaction.then(async () => {
      for (const station of await this.#broker.stations()) await station.compact();
    });
  }

  async replaceThread() {
    const sent = this.#nextNumbers[streamsWhere(true)[0]];
    for (const before = Atomics.load(sent, 0); Atomics.load(sent, 0) === before;) await sleep(1);
    await this.#thread.terminate();
    this.#startThread();
  }

  async stop() {
    Atomics.store(this.#stopping, 0, 1);
    clearInterval(this.#compactionTimer);
    await Promise.all([...this.#work, this.#compaction, this.#threadExit]);
  }

  #startThread() {
    const shared = this.#broker.share();
    this.#thread = new Worker(new URL('./producer-thread.js', import.meta.url), {
      workerData: { shared, nextNumbers: this.#nextNumbers, stopping: this.#stopping },
      transferList: [shared.port],
    });
    this.#threadExit = once(this.#thread, 'exit');
  }
}
