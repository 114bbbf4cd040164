import { setTimeout as sleep } from 'node:timers/promises';
import type { Failure } from '../../../broker/groups/lanes/progress.js';
import { ignore } from '../../../support/promises.js';
import { RangeSet } from '../../../support/range-set.js';
import { Alarm } from '../../../support/time.js';
import { ACK_WAIT_MS } from '../server/consumers.js';
import { stateOf } from '../server/stored.js';
import { Inbox } from './inbox.js';
import type { Delivery, Puller } from './puller.js';

const STANDBY_MS = 500;
const RETENTION_POLL_MS = 1000;
const FIRST_WAIT_MS = 20;
const LONGEST_WAIT_MS = ACK_WAIT_MS / 2;

/** How many messages may wait here for their key, so that other keys go on. */
const MAX_BEHIND_KEYS = 10_000;

/** No other process can use the partition's messages, so fetching ahead takes nothing from anyone. */
const MIN_FETCHED = 64;

/**
 * A partition that is worked through in order. A message enters the lane only if it follows the one before, or this
 * process holds every message that is unacked anywhere, so order does not depend on who owns the partition. Ownership
 * only keeps two processes from each holding a part: the owner answers on a subject, until it lets go or dies.
 */
export class OrderedInbox extends Inbox {
  override readonly retriesHere = true;
  readonly #standby = new Alarm(() => {
    this.#state = 'free';
    this.group.station.changed();
  });
  readonly #retention = new Alarm(() => void this.#followRetention());
  #state: 'free' | 'asking' | 'standing by' | 'owning' | 'collecting' = 'free';
  #disown = ignore;
  #lastAdmitted = 0;
  /** The stream's sequences that have entered the lane. Only for these can a repeat be acked unhandled. */
  #seen = new RangeSet();
  #newestMs = 0;
  /** In order of sequence: those that may have an unacked message before them in another process. */
  #early: Delivery[] = [];
  #failures = new Map<Delivery, Failure>();

  get #subject(): string {
    return `ringstation_owner.${this.group.station.id}.${this.consumer}`;
  }

  override tend(): void {
    if (this.#state === 'free' && this.puller && this.group.wants(this.partition)) void this.#ask();
    if (this.lane.pendingCount > 0) this.#retention.ringWithin(RETENTION_POLL_MS);
    super.tend();
  }

  override async topUp(count: number): Promise<void> {
    if (this.#state === 'free' && this.puller) await this.#ask();
    await super.topUp(count);
  }

  override clear(isOwed: boolean): void {
    super.clear(isOwed);
    this.#disown();
    this.#disown = ignore;
    this.#standby.cancel();
    this.#retention.cancel();
    [this.#state, this.#lastAdmitted, this.#early, this.#failures] = ['free', 0, [], new Map()];
    this.#seen = new RangeSet();
  }

  /** Leaves the partition to other processes for a while. */
  standBy(durationMs: number): void {
    this.clear(true);
    this.#state = 'standing by';
    this.#standby.ringWithin(durationMs);
  }

  protected override shortfall(demand: number): number {
    if (this.#state !== 'owning' || demand === 0) return 0;
    const isBehindKeys = this.group.ordering === 'key' && this.inLane.size < MAX_BEHIND_KEYS;
    const wanted = Math.max(demand, MIN_FETCHED);
    return isBehindKeys ? wanted : super.shortfall(wanted);
  }

  protected override rest(): void {
    if (this.#state === 'owning' && this.lane.leasedCount === 0) this.clear(true);
  }

  protected override admit(deliveries: Delivery[], failures: Map<Delivery, Failure>): void {
    const puller = this.puller!;
    const isOwner = this.#state === 'owning' || this.#state === 'collecting';
    // An old sequence with a new time: a memory stream has lost all its servers, and starts again at 1.
    if (deliveries.some(({ sequence, timeMs }) => sequence <= this.#lastAdmitted && timeMs > this.#newestMs))
      [this.#lastAdmitted, this.#seen] = [0, new RangeSet()];
    for (const delivery of deliveries) {
      if (!isOwner) puller.handBack(delivery);
      // It is no longer held, so it was settled here, and its ack was lost.
      else if (this.#seen.has(delivery.sequence)) puller.ack(delivery);
      else this.#early.push(delivery);
    }
    for (const [delivery, failure] of isOwner ? failures : []) this.#failures.set(delivery, failure);
    this.#early.sort((a, b) => a.sequence - b.sequence);
    this.#admitUpTo(0);
    if (this.#early.length > 0 && this.#state === 'owning') void this.#collect(puller);
  }

  /** Admits those up to `sequence`, and all that follow on from there. */
  #admitUpTo(sequence: number): void {
    let count = 0;
    for (
      let next;
      (next = this.#early[count]) && next.sequence <= Math.max(sequence, this.#lastAdmitted + 1);
      count++
    )
      this.#lastAdmitted = Math.max(this.#lastAdmitted, next.sequence);
    const admitted = this.#early.splice(0, count);
    super.admit(admitted, this.#failures);
    for (const delivery of admitted) {
      this.#failures.delete(delivery);
      this.#seen.add(delivery.sequence, delivery.sequence + 1);
      this.#newestMs = Math.max(this.#newestMs, delivery.timeMs);
    }
  }

  /** A retry may wait here for days, and the server does not say when its message goes. */
  async #followRetention(): Promise<void> {
    const { puller, group } = this;
    if (!puller || this.lane.pendingCount === 0) return;
    const state = await stateOf(group.station.server, puller.stream).catch(ignore);
    if (state && puller === this.puller) this.forgetBefore(state.first_seq);
    group.station.changed();
  }

  async #ask(): Promise<void> {
    const { puller } = this;
    const { station } = this.group;
    this.#state = 'asking';
    const isTaken = (await station.server.askOthers(this.#subject)) !== undefined;
    if (this.#state !== 'asking' || puller !== this.puller) return;
    if (isTaken) return this.standBy(STANDBY_MS);
    this.#disown = station.server.answer(this.#subject, '');
    this.#state = 'owning';
    station.changed();
  }

  /** Waits until the messages that a former owner has left unacked have come here too. */
  async #collect(puller: Puller): Promise<void> {
    const { server } = this.group.station;
    const early = this.#early;
    const isCurrent = (): boolean => this.#early === early;
    this.#state = 'collecting';
    for (let waitMs = 0; isCurrent() && early.length > 0;) {
      const info = await server
        .ask((manager) => manager.consumers.info(puller.stream, puller.consumer))
        .catch(ignore);
      await this.admitted;
      if (!isCurrent()) return;
      if (info?.ack_floor.stream_seq) this.#seen.remove(0, info.ack_floor.stream_seq);
      const reach = info?.delivered.stream_seq ?? 0;
      const own = [...this.inLane.values(), ...early].filter(({ sequence }) => sequence <= reach).length;
      const missing = info ? info.num_ack_pending - own : 1;
      const countBefore = early.length;
      if (missing <= 0) this.#admitUpTo(reach);
      if (early.length < countBefore) continue;
      if (missing > 0 && (await server.askOthers(this.#subject)) !== undefined) {
        if (isCurrent()) this.standBy(STANDBY_MS * (1 + Math.random()));
        return;
      }
      await sleep((waitMs = Math.min(2 * waitMs || FIRST_WAIT_MS, LONGEST_WAIT_MS)));
      // Redeliveries come first. Until they are due, each try brings new messages, which is why the tries thin out.
      const repeatsBefore = early.filter(({ isRepeat }) => isRepeat).length;
      // A new leader may not know of the last deliveries, and reaches them only by making them again.
      const wanted = missing > 0 ? missing : early.length;
      if (wanted > 0 && isCurrent()) await puller.pull(wanted, false);
      await this.admitted;
      if (early.filter(({ isRepeat }) => isRepeat).length > repeatsBefore) waitMs = 0;
    }
    if (!isCurrent()) return;
    this.#state = 'owning';
    this.group.station.changed();
  }
}
