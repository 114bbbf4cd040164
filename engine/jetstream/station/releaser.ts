import { RingstationError } from '../../support/errors.js';
import { type Delivery, MAX_PULL, Puller } from '../receiving/puller.js';
import { streamOf } from '../server/names.js';
import { copyAs, dueOf } from '../server/plain-message.js';
import type { ClusterStation } from './cluster-station.js';
import { DELAYED_CONSUMER } from './streams.js';

const RETRY_MS = 1000;

/** Moves delayed messages into their partitions. One that is not yet due goes back to the server until it is. */
export class Releaser {
  readonly #station: ClusterStation;
  readonly #puller: Puller;

  constructor(station: ClusterStation) {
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
    this.#station.relay.finishBeforeClosing(this.#puller.stopPulling());
  }

  #release(delivery: Delivery): void {
    const { message, sequence, timeMs } = delivery;
    const { outlets, id, endedBy, settings } = this.#station;
    const { dueAtMs, partition } = dueOf(message, settings.partitionsNumber);
    const waitMs = dueAtMs - Date.now();
    if (waitMs > 0 || endedBy) return this.#puller.handBack(delivery, waitMs);
    const copy = copyAs(message, `${id}/delayed/${sequence}@${timeMs}`);
    void outlets.send(partition, [copy]).then(([outcome]) => {
      if (!(outcome instanceof RingstationError)) return this.#puller.ack(delivery);
      this.#puller.handBack(delivery, RETRY_MS);
      if (!this.#station.endedBy)
        this.#station.warn('delayed', `A due message is held back: ${outcome.message}`);
    });
  }
}
