import { setTimeout as sleep } from 'node:timers/promises';
import type { GroupState } from '../../../broker/groups/group-state.js';
import type { LeaseSource } from '../../../broker/groups/lanes/lane.js';
import type { Failure } from '../../../broker/groups/lanes/progress.js';
import type { GrantedLease } from '../../../broker/groups/leases/granted-lease.js';
import type { Frame } from '../../../frame/frame.js';
import { RESENT } from '../../../protocol/calls.js';
import type { CarriedSpan } from '../../../protocol/leases.js';
import { sequenceAt } from '../../../protocol/run.js';
import type { Ordering } from '../../../protocol/settings.js';
import { messageOf } from '../../../support/errors.js';
import { RecentMap } from '../../../support/recent-map.js';
import { Alarm, nextTurn } from '../../../support/time.js';
import { sourceStreamOf } from '../server/names.js';
import type { PlainMessage } from '../server/plain-message.js';
import type { ClusterState } from '../station/cluster-state.js';
import type { Faults } from '../station/faults.js';
import { unstartedLetterOf } from '../station/letters.js';
import { learnSchemasOf } from '../station/schemas.js';
import type { FailureCounts } from './failure-counts.js';
import { recallFailures } from './failures.js';
import { InboxLane, type LaneEvents } from './inbox-lane.js';
import { Puller, type Delivery } from './puller.js';
import { keysFrom, spanOf } from './spans.js';

/** What an inbox needs of its group. */
export interface InboxGroup extends GroupState {
  readonly station: ClusterState;
  readonly leases: ReadonlySet<GrantedLease>;
  readonly faults: Faults;
  readonly failureCounts: FailureCounts;
  wants(partition: number): boolean;
  demandFor(partition: number): number;
  resendUnstarted(letters: PlainMessage[]): void;
}

const MAX_HELD_BYTES = 32 * 1024 * 1024;
const RETRY_MS = 1000;
const MAX_LATE_ACKS = 1000;

/** Messages that nobody here has started for this long go back, for another process to take. */
const HOARD_MS = 1000;

/** This process's share of one partition of a group. Any number of processes take from the same consumer. */
export class Inbox implements LeaseSource, LaneEvents {
  readonly layoutVersion = 0;
  readonly lane: InboxLane;
  readonly retriesHere: boolean = false;
  confirmedEnd = 1;
  protected readonly group: InboxGroup;
  protected readonly partition: number;
  protected puller: Puller | undefined;
  /** Resolves when all that has arrived so far has been admitted. */
  protected admitted: Promise<void> = Promise.resolve();
  /** By sequence in the lane. */
  protected readonly inLane = new Map<number, Delivery>();
  readonly #alarm = new Alarm(() => this.#stopHoarding());
  readonly #counts: FailureCounts;
  /** Messages that have failed here and gone back, by their former sequence in the lane. One may yet be acked. */
  readonly #failed = new RecentMap<number, Pick<Delivery, 'sequence' | 'reply' | 'failureId'>>(MAX_LATE_ACKS);
  #arrivals: Delivery[] = [];
  #endAtLastCheck = 1;

  constructor(group: InboxGroup, partition: number, ordering: Ordering) {
    this.group = group;
    this.partition = partition;
    this.#counts = group.failureCounts;
    const frameAt = (sequence: number): Frame => keysFrom(this.inLane, sequence);
    this.lane = new InboxLane(
      { partition, ordering, source: this, frameAt, changed: group.station.changed },
      this,
    );
  }

  get consumer(): string | undefined {
    return this.puller?.consumer;
  }

  /** Whether it has an unsettled message from before this sequence of the stream. */
  holdsBefore(end: number): boolean {
    for (const sequence of this.puller?.held.keys() ?? []) if (sequence < end) return true;
    return false;
  }

  deliveryAt(sequence: number): Delivery | undefined {
    return this.inLane.get(sequence);
  }

  /** The same for this message in every process, and for no other: a memory stream's sequences can start again. */
  idOf({ sequence, timeMs }: Delivery): string {
    return `${this.group.station.id}/${this.consumer}/${sequence}@${timeMs}`;
  }

  /** Goes on with another consumer, or with none. Handlers that are running finish, and settle nothing. */
  follow(consumer: string | undefined): void {
    const { group, partition } = this;
    this.end(false);
    const stream = sourceStreamOf(group.station, group.name, partition);
    const puller: Puller | undefined = consumer
      ? new Puller(
          group.station.server,
          stream,
          consumer,
          (delivery) => this.#arrive(puller!, delivery),
          group.faults,
        )
      : undefined;
    this.puller = puller;
  }

  /** Pulls, or lets go, as the group's subscribers need. */
  tend(): void {
    if (!this.group.wants(this.partition)) return this.rest();
    const { puller } = this;
    if (!puller || puller.isPulling || puller.heldBytes > MAX_HELD_BYTES) return;
    const count = this.shortfall(this.group.demandFor(this.partition));
    if (count > 0) void puller.pull(count, true).then(() => this.group.station.changed());
  }

  /** Resolves once it has `count` messages, or all that the cluster has now. */
  async topUp(count: number): Promise<void> {
    const shortfall = this.shortfall(count);
    if (shortfall > 0 && this.puller && this.puller.heldBytes <= MAX_HELD_BYTES)
      await this.puller.pull(shortfall, false);
    await this.admitted;
  }

  spanFor(from: number, to: number): CarriedSpan {
    return spanOf(this.inLane, from, to);
  }

  settled(from: number, to: number): void {
    for (let sequence = from; sequence < to; sequence++) {
      const delivery = this.#leaveLane(sequence);
      if (delivery) this.puller!.ack(delivery);
      if (delivery?.failureId) void this.#counts.forget(delivery);
    }
  }

  givenBack(from: number, to: number): void {
    for (let sequence = from; sequence < to; sequence++) {
      const delivery = this.inLane.get(sequence);
      if (delivery?.failureId) this.#counts.untrace(this.consumer!, delivery);
    }
  }

  succeededLate(sequence: number): number | undefined {
    if (this.inLane.has(sequence)) return sequence;
    const former = this.#failed.take(sequence);
    if (!former) return undefined;
    // The server takes an ack through any of a message's deliveries.
    this.group.station.server.tell(former.reply, '+ACK');
    void this.#counts.forget(former);
    return [...this.inLane].find(([, delivery]) => delivery.sequence === former.sequence)?.[0];
  }

  /** Resolves once a crash while the message runs would be counted. */
  async trace(sequence: number, isAlone: boolean): Promise<void> {
    const delivery = this.inLane.get(sequence);
    if (delivery)
      await this.#counts.trace(this.consumer!, delivery, this.lane.progress.failureOf(sequence), isAlone);
  }

  failed(sequence: number, failure: Failure): void {
    const { puller, group } = this;
    const delivery = this.retriesHere ? this.inLane.get(sequence) : this.#leaveLane(sequence);
    if (!delivery) return;
    // Saved first, so that whichever process gets the message next finds its count.
    const saved = this.#counts.save(puller!.consumer, delivery, failure);
    group.station.cluster.closing.waitFor(
      this.retriesHere ? saved : saved.then(() => puller!.handBack(delivery, failure.dueAtMs - Date.now())),
    );
    const { sequence: inStream, reply, failureId } = delivery;
    if (!this.retriesHere) this.#failed.set(sequence, { sequence: inStream, reply, failureId });
  }

  /** Lets go of everything. Unless `isOwed`, the messages no longer count: the group has moved, or they are purged. */
  clear(isOwed: boolean): void {
    const { puller } = this;
    this.#alarm.cancel();
    this.group.faults.clear(this);
    if (!puller) return;
    this.#revokeLeases(Infinity);
    this.lane.forget(1, this.confirmedEnd);
    this.inLane.clear();
    if (!isOwed) this.#failed.clear();
    this.#stopPulling(puller);
    this.#handBack(puller, [...puller.held.values()], isOwed);
  }

  /** Lets go of the messages before this sequence of the stream, which it no longer has. They came in order. */
  protected forgetBefore(first: number): void {
    const gone = [...this.inLane].filter(([, { sequence }]) => sequence < first).map(([inLane]) => inLane);
    if (gone.length === 0) return;
    const end = gone.at(-1)! + 1;
    this.#revokeLeases(end);
    this.lane.forget(1, end);
    this.settled(gone[0]!, end);
    this.group.station.changed();
  }

  /** Whatever is still on its way here goes back. */
  end(isOwed: boolean): void {
    this.clear(isOwed);
    this.puller = undefined;
  }

  protected shortfall(demand: number): number {
    return demand - this.#arrivals.length - (this.inLane.size - this.lane.leasedCount);
  }

  /** No subscriber wants the partition now. */
  protected rest(): void {
    if (this.puller?.isPulling) this.#stopPulling(this.puller);
    if (this.inLane.size > this.lane.leasedCount) this.#handBackUnleased(this.confirmedEnd);
  }

  protected admit(deliveries: Delivery[], failures: Map<Delivery, Failure>): void {
    for (const delivery of deliveries) {
      const sequence = this.confirmedEnd++;
      const failure = failures.get(delivery);
      this.inLane.set(sequence, delivery);
      // Whichever process had it before may have been killed by it.
      if (delivery.isRepeat && this.group.kind !== 'sink') this.lane.toTrace.add(sequence, sequence + 1);
      if (failure) this.lane.progress.setFailure(sequence, failure);
      if (failure && this.retriesHere) this.lane.awaitRetry(sequence);
    }
    if (!this.retriesHere) this.#alarm.ringWithin(HOARD_MS);
    this.group.station.changed();
  }

  #arrive(puller: Puller, delivery: Delivery): void {
    if (puller !== this.puller) return puller.handBack(delivery);
    // Only the resent stream's letters show another place than their own.
    if (this.partition !== RESENT) delivery.message.note = '';
    if (this.#arrivals.push(delivery) === 1)
      this.admitted = this.admitted.then(nextTurn).then(() => this.#prepare());
  }

  /** Learns from the cluster whatever is needed to deliver the messages that have arrived. */
  async #prepare(): Promise<void> {
    const { puller, group } = this;
    const { station } = group;
    const arrivals = this.#arrivals.splice(0);
    if (!puller) return;
    const isHeld = (delivery: Delivery): boolean => puller === this.puller && puller.holds(delivery);
    const deliveries = arrivals.filter(isHeld);
    try {
      // A hop must not pass on a message by definitions that were replaced before it was produced.
      if (group.hop) await station.cluster.definitions.refresh();
      await learnSchemasOf(
        station.cluster,
        deliveries.map(({ message }) => message),
      );
      const failures = await recallFailures(station.server, station, puller.consumer, deliveries);
      if (group.atMostOnce && group.wants(this.partition))
        await Promise.all(deliveries.filter(isHeld).map((delivery) => puller.ackAhead(delivery)));
      else if (group.atMostOnce) return this.#handBack(puller, deliveries, true);
      this.admit(deliveries.filter(isHeld), failures);
      group.faults.clear(this);
    } catch (error) {
      if (puller === this.puller)
        group.faults.report(this, `Messages cannot be delivered yet. ${messageOf(error)}`);
      this.#handBack(puller, deliveries.filter(isHeld), true);
      await sleep(RETRY_MS);
    }
  }

  #stopHoarding(): void {
    if (this.group.demandFor(this.partition) === 0) {
      this.#revokeLeases(this.#endAtLastCheck);
      if (!this.group.atMostOnce) this.#handBackUnleased(this.#endAtLastCheck);
    }
    this.#endAtLastCheck = this.confirmedEnd;
    if (this.inLane.size > 0) this.#alarm.ringWithin(HOARD_MS);
  }

  #revokeLeases(end: number): void {
    for (const lease of this.group.leases)
      if (
        lease.lane.partition === this.partition &&
        lease.run.first < end &&
        (end === Infinity || !lease.isAlone)
      )
        lease.revoke();
  }

  #handBackUnleased(end: number): void {
    const run = this.lane.release(end);
    const deliveries = Array.from({ length: run.count }, (_, index) =>
      this.#leaveLane(sequenceAt(run, index))!,
    );
    this.#handBack(this.puller!, deliveries, true);
  }

  /** An at-most-once group has acked its messages ahead, so those that it has not started go back as resent ones. */
  #handBack(puller: Puller, deliveries: Delivery[], isOwed: boolean): void {
    const { name } = this.group;
    const again = deliveries
      .filter(({ isAcked }) => isAcked && isOwed)
      .map((delivery) => unstartedLetterOf(delivery, this.idOf(delivery), name, this.partition));
    if (again.length > 0) this.group.resendUnstarted(again);
    for (const delivery of deliveries.toSorted((a, b) => a.sequence - b.sequence)) puller.handBack(delivery);
  }

  #stopPulling(puller: Puller): void {
    this.group.station.cluster.closing.waitFor(puller.stopPulling().then(() => this.admitted));
  }

  #leaveLane(sequence: number): Delivery | undefined {
    const delivery = this.inLane.get(sequence);
    this.inLane.delete(sequence);
    this.lane.toTrace.remove(sequence, sequence + 1);
    return delivery;
  }
}
