import { afterCrash } from '../../../broker/groups/lanes/crashes.js';
import { failureOf } from '../../../broker/groups/lanes/lane.js';
import type { Failure } from '../../../broker/groups/lanes/progress.js';
import { messageOf } from '../../../support/thrown.js';
import { allConfirmed } from '../sending/backlog.js';
import type { StreamPublishers } from '../sending/stream-publishers.js';
import { FAILURES } from '../server/names.js';
import { deleteOne } from '../server/stored.js';
import type { ClusterState } from '../station/cluster-state.js';
import { failureMessage } from './failures.js';
import type { Delivery } from './puller.js';

/** Keeps the server's record of each delivery's failures up to date. No failure here holds up a message. */
export class FailureCounts {
  readonly #station: ClusterState;
  readonly #publishers: StreamPublishers;
  /** The deliveries whose record has been written as a crash would leave it, with what it was before. */
  readonly #traced = new WeakMap<object, Failure | undefined>();

  constructor(station: ClusterState, publishers: StreamPublishers) {
    this.#publishers = publishers;
    this.#station = station;
  }

  save(consumer: string, delivery: Delivery, failure: Failure): Promise<unknown> {
    this.#traced.delete(delivery);
    const store = async (): Promise<number> => {
      const record = failureMessage(this.#station, consumer, delivery.sequence, failure);
      return allConfirmed(await this.#publishers.sendTo(FAILURES, ...record))[0]!.sequence;
    };
    return (delivery.failureId = store().catch((error: unknown): undefined => {
      this.#warn('A failure could not be counted, so its message may get an extra delivery.', error);
    }));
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

  /** The message has gone back without a result. */
  untrace(consumer: string, delivery: Delivery): void {
    if (!this.#traced.has(delivery)) return;
    const before = this.#traced.get(delivery);
    this.#station.cluster.closing.waitFor(
      before ? this.save(consumer, delivery, before) : this.forget(delivery),
    );
  }

  #warn(consequence: string, error: unknown): void {
    if (!this.#station.endedBy) this.#station.warn('failureCount', `${consequence} ${messageOf(error)}`);
  }
}
