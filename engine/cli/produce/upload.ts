import type { ProduceResult, StationSettings, StationStats } from '../../index.js';
import { sumOf } from '../../support/collections.js';
import type { Ledger } from './ledger.js';
import type { BadLine } from '../lines/split.js';
import type { Sender, StationHandle } from '../targets/target.js';

const MAX_BATCH_COUNT = 10_000;
/** Enough batches are under way to keep the disk busy, and few enough to die young. */
const MAX_PENDING = { count: 8, sizeBytes: 4 * 1024 * 1024 };
/** More than a frame takes for a message besides its payload, unless it has long headers. */
const OVERHEAD_BYTES = 256;

/** Messages, and the number of each one's line. */
export interface Lines {
  payloads: Buffer[];
  numbers: number[];
}

export interface UploadEvents {
  invalid(line: BadLine): void;
  /** A batch has failed. Those that are under way still get their fate. */
  failed(error: unknown): void;
}

export function hasCap({ maxBacklog, storageType }: StationSettings): boolean {
  return maxBacklog < Infinity || storageType === 'memory';
}

/** Sends lines to a station in order, and enters what becomes of them in a ledger. */
export class Upload {
  readonly #station: StationHandle;
  readonly #sender: Sender;
  readonly #ledger: Ledger;
  readonly #events: UploadEvents;
  readonly #isCapped: boolean;
  /** Oldest first. None of them rejects. */
  readonly #pending: { entered: Promise<void>; sizeBytes: number }[] = [];

  constructor(station: StationHandle, sender: Sender, ledger: Ledger, events: UploadEvents) {
    this.#station = station;
    this.#sender = sender;
    this.#ledger = ledger;
    this.#events = events;
    this.#isCapped = hasCap(station.options);
  }

  /** Resolves when there is room for more. Once the signal aborts it sends nothing, and rejects. */
  async add({ payloads, numbers }: Lines, signal: AbortSignal): Promise<void> {
    const maxPending = this.#sender.canOverlap ? MAX_PENDING.count : 1;
    for (let from = 0, to; from < payloads.length; from = to) {
      await this.#waitUntilFewerThan(this.#isCapped ? 1 : maxPending);
      to = from + Math.min(MAX_BATCH_COUNT, this.#isCapped ? await this.#roomFor(payloads, from) : Infinity);
      signal.throwIfAborted();
      this.#send({ payloads: payloads.slice(from, to), numbers: numbers.slice(from, to) });
    }
  }

  /** Resolves when every line that was sent has its fate. */
  finish(): Promise<void> {
    return this.#waitUntilFewerThan(1);
  }

  async #waitUntilFewerThan(count: number): Promise<void> {
    const pending = this.#pending;
    while (pending.length >= count || sumOf(pending, ({ sizeBytes }) => sizeBytes) > MAX_PENDING.sizeBytes)
      await pending.shift()!.entered;
  }

  /** A batch that meets a cap fails without saying how much of it got in. So a full station gets one line. */
  async #roomFor(payloads: Buffer[], from: number): Promise<number> {
    const { maxBacklog, maxMemoryBytes, storageType, whenFull } = this.#station.options;
    if (whenFull !== 'wait' && whenFull !== 'reject') return Infinity;
    const stats = await this.#station.stats();
    const backlog = backlogOf(stats);
    const usedBytes = backlog * (stats.bytes / Math.max(1, stats.messages) + OVERHEAD_BYTES);
    let roomBytes =
      storageType === 'memory' ? maxMemoryBytes - Math.min(usedBytes, stats.storedBytes) : Infinity;
    let count = 0;
    while (count < maxBacklog - backlog && from + count < payloads.length) {
      if ((roomBytes -= payloads[from + count]!.length + OVERHEAD_BYTES) < 0) break;
      count++;
    }
    return Math.max(1, count);
  }

  #send({ payloads, numbers }: Lines): void {
    const earlier = this.#pending.at(-1)?.entered;
    const entered = this.#sender.send(payloads).then(
      async (results) => {
        await earlier;
        this.#enter(numbers, results);
      },
      async (error: unknown) => {
        this.#events.failed(error);
        await earlier;
        const { mayBeStored = true } = error as { mayBeStored?: boolean };
        this.#ledger.add(numbers[0]!, numbers.at(-1)!, numbers.length, mayBeStored ? 'unknown' : 'refused');
      },
    );
    this.#pending.push({ entered, sizeBytes: sumOf(payloads, ({ length }) => length) });
  }

  #enter(numbers: number[], results: ProduceResult[]): void {
    const ledger = this.#ledger;
    if (results.every(({ sequence, invalid }) => sequence > 0 && invalid === undefined))
      return ledger.add(numbers[0]!, numbers.at(-1)!, numbers.length, 'stored');
    results.forEach(({ sequence, invalid }, index) => {
      const number = numbers[index]!;
      if (invalid === undefined) return ledger.add(number, number, 1, sequence > 0 ? 'stored' : 'dropped');
      this.#events.invalid({ number, reason: invalid });
      ledger.passTo(number + 1);
    });
  }
}

/** What counts towards `maxBacklog`. */
function backlogOf({ messages, groups, sinks, functions }: StationStats): number {
  const readers = [...groups, ...sinks];
  const unsettled = readers.length > 0 ? Math.max(...readers.map(({ lag }) => lag)) : messages;
  return unsettled + Math.max(0, ...functions.map(({ lag }) => lag));
}
