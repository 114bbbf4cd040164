import { afterCrash } from '../../group/crashes.js';
import { failureOf } from '../../group/lane.js';
import type { Failure } from '../../group/progress.js';
import { messageOf } from '../../support/thrown.js';
import { FAILURES } from '../server/names.js';
import type { ClusterStation } from '../station/cluster-station.js';
import { deleteOne } from '../server/stored.js';
import { saveFailure } from './failures.js';
import type { Delivery } from './puller.js';

/** Keeps the server's record of each delivery's failures up to date. No failure here holds up a message. */
export class FailureCounts {
  readonly #station: ClusterStation;
  /** The deliveries whose record has been written as a crash would leave it, with what it was before. */
  readonly #traced = new WeakMap<object, Failure | undefined>();

  constructor(station: ClusterStation) {
    this.#station = station;
  }

  save(consumer: string, delivery: Delivery, failure: Failure): Promise<unknown> {
    this.#traced.delete(delivery);
    return (delivery.failureId = saveFailure(this.#station, consumer, delivery.sequence, failure).catch(
      (error: unknown): undefined => {
        this.#warn('A failure could not be counted, so its message may get an extra delivery.', error);
      },
    ));
  }

  async forget(delivery: Pick<Delivery, 'failureId'>): Promise<void> {
    this.#traced.delete(delivery);
    try {
      const id = await delivery.failureId;
      if (id !== undefined) await deleteOne(this.#station.server, FAILURES, id);
    } catch (error) {
      this.#warn("A message's count of failures stays on the server.", error);
    }
  }

  /** A process that is killed can write nothing, so the crash is counted ahead, and taken back if it does not come. */
  trace(
    consumer: string,
    delivery: Delivery,
    before: Failure | undefined,
    isAlone: boolean,
  ): Promise<unknown> {
    const { deliveries, crashes } = afterCrash(before, { isAlone, isTraced: true });
    const saved = this.save(consumer, delivery, failureOf(deliveries, 0, crashes));
    this.#traced.set(delivery, before);
    return saved;
  }

  /** The message has gone back without an outcome. */
  untrace(consumer: string, delivery: Delivery): void {
    if (!this.#traced.has(delivery)) return;
    const before = this.#traced.get(delivery);
    this.#station.relay.finishBeforeClosing(
      before ? this.save(consumer, delivery, before) : this.forget(delivery),
    );
  }

  #warn(consequence: string, error: unknown): void {
    if (!this.#station.endedBy) this.#station.warn('failureCount', `${consequence} ${messageOf(error)}`);
  }
}
