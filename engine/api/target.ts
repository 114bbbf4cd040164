import type { StationBackend } from '../backend/backend.js';
import type { Confirmation, Outlet, OutletOptions } from '../backend/producing.js';
import { RingstationError } from '../support/errors.js';
import { type Draft, exceeds, tooLarge } from './draft.js';
import { checkPartition, partitionOfHash } from './partitioning.js';

/** Calls that nobody awaits cannot be made to wait, so past this much they are refused. */
const MAX_QUEUED_BYTES = 128 * 1024 * 1024;

/** One station that a publisher writes to. */
export class Target {
  readonly station: StationBackend;
  readonly outlet: Outlet;
  readonly #partitions: number;
  readonly #isInMemory: boolean;
  /** Starts anywhere, so that many short-lived producers also spread evenly. */
  #lastPartition: number;

  constructor(station: StationBackend, options: OutletOptions) {
    this.station = station;
    this.outlet = station.outlet(options);
    this.#partitions = station.settings.partitionsNumber;
    this.#isInMemory = station.settings.storageType === 'memory';
    this.#lastPartition = Math.floor(Math.random() * this.#partitions);
  }

  checkOpen(): void {
    const { station } = this;
    if (station.endedBy) throw station.endedBy;
    if (this.outlet.queuedBytes <= MAX_QUEUED_BYTES) return;
    throw new RingstationError(
      'QUEUE_FULL',
      `More than ${MAX_QUEUED_BYTES} bytes are waiting to enter station "${station.name}". Await produce(), which then waits for room.`,
    );
  }

  check({ payload, partition }: Draft): void {
    const { name, settings } = this.station;
    if (partition !== 0) checkPartition(this.station, partition);
    if (
      !exceeds(
        payload,
        Math.min(settings.maxMessageBytes, this.#isInMemory ? settings.maxMemoryBytes : Infinity),
      )
    )
      return;
    const limit = exceeds(payload, settings.maxMessageBytes) ? 'maxMessageBytes' : 'maxMemoryBytes';
    throw tooLarge(
      'The message',
      payload,
      `station "${name}" has ${limit}: ${settings[limit]}. Split it, or raise the limit`,
    );
  }

  add(draft: Draft, confirmation?: Confirmation, tag?: number): void {
    this.outlet.add(
      this.#partitions === 1 ? 1 : this.#partitionOf(draft),
      draft.payload,
      draft.extras,
      confirmation,
      tag,
    );
  }

  #partitionOf({ partition, extras }: Draft): number {
    if (partition !== 0) return partition;
    if (extras?.key) return partitionOfHash(extras.keyHash, this.#partitions);
    return (this.#lastPartition = (this.#lastPartition % this.#partitions) + 1);
  }
}
