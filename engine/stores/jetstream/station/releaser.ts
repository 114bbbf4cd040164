import { RingstationError } from '../../../support/errors.js';
import { MAX_PULL, Puller, type Delivery } from '../receiving/puller.js';
import type { StreamPublishers } from '../sending/stream-publishers.js';
import { streamOf } from '../server/names.js';
import { copyAs, dueOf } from '../server/plain-message.js';
import type { ClusterState } from './cluster-state.js';
import { DELAYED_CONSUMER } from './streams.js';

const RETRY_MS = 1000;

/** Moves delayed messages into their partitions. One that is not yet due goes back to the server until it is. */
export class Releaser {
  readonly #station: ClusterState;
  readonly #publishers: StreamPublishers;
  readonly #puller: Puller;

  constructor(station: ClusterState, publishers: StreamPublishers) {
    this.#publishers = publishers;
    this.#station = station;
    this.#puller = new Puller(
      station.server,
      streamOf(station, 'delayed'),
      DELAYED_CONSUMER,
      (delivery) => this.#release(delivery),
      station.faults,
    );
  }

  tend(): void {
    const puller = this.#puller;
    if (!puller.isPulling && puller.held.size < MAX_PULL)
      void puller.pull(MAX_PULL, true).then(() => this.#station.changed());
  }

  end(): void {
    this.#station.cluster.closing.waitFor(this.#puller.stopPulling());
  }

  #release(delivery: Delivery): void {
    const { message, sequence, timeMs } = delivery;
    const { id, endedBy, settings } = this.#station;
    const { dueAtMs, partition } = dueOf(message, settings.partitionsNumber);
    const waitMs = dueAtMs - Date.now();
    if (waitMs > 0 || endedBy) return this.#puller.handBack(delivery, waitMs);
    const copy = copyAs(message, `${id}/delayed/${sequence}@${timeMs}`);
    void this.#publishers.send(partition, [copy]).then(([result]) => {
      if (!(result instanceof RingstationError)) return this.#puller.ack(delivery);
      this.#puller.handBack(delivery, RETRY_MS);
      if (!this.#station.endedBy)
        this.#station.warn('delayed', `A due message is held back: ${result.message}`);
    });
  }
}
