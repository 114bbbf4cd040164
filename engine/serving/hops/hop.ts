import { randomUUID } from 'node:crypto';
import type { HopWork } from '../../backend/pipeline.js';
import type { StepStats } from '../../backend/records.js';
import type { ConsumerPolicy } from '../../backend/settings.js';
import { VOLATILE_PREFIX } from '../../frame/frame.js';
import { Alarm } from '../../support/alarm.js';
import { sumOf } from '../../support/collections.js';
import { RingstationError } from '../../support/errors.js';
import type { RangeSet } from '../../support/range-set.js';
import { messages } from '../../support/reporter.js';
import { releaseSuspects } from '../dispatch/blame.js';
import type { DispatchedGroup, GroupHome } from '../dispatch/dispatched-group.js';
import { newSeat, type Seat } from '../dispatch/holder.js';
import type { HopResult } from '../protocol.js';
import { Sequencer } from './sequencer.js';

type Counts = Pick<StepStats, 'processed' | 'skipped' | 'failed'>;

/** A hop that has had nothing to do for this long no longer keeps the process alive. */
const LINGER_MS = 100;

const POLICY = {
  partition: undefined,
  ordered: false,
  atMostOnce: false,
  maxMsgDeliveries: 4,
  retry: { mode: 'fixed', intervalMs: 1000, maxIntervalMs: Infinity, jitter: 0 },
  maxPending: 100_000,
  batchSize: 1,
  batchMaxTimeToWaitMs: 0,
  pullIntervalMs: 0,
} satisfies Partial<ConsumerPolicy>;

export function stampSourceOf({ id, settings }: GroupHome, group: string, partition: number): string {
  return `${settings.storageType === 'memory' ? VOLATILE_PREFIX : ''}${id}/${group}/${partition}`;
}

/** Makes a group a hop: the pool runs it, and an ack stands for outputs that are still to be stored. */
export class Hop<Own extends DispatchedGroup = DispatchedGroup> {
  readonly group: Own;
  readonly sequencer: Sequencer;
  readonly isSink: boolean;
  /** Why the pool cannot run it. */
  error: string | undefined;
  readonly #counts: Record<string, Counts | undefined>;
  readonly #alarm = new Alarm(() => this.#rest());
  /** Leases that were granted before a change come back with the seat, and the steps, of their time. */
  readonly #works = new WeakMap<Seat, HopWork>();
  readonly #destinationHandles = new Set<number>();
  #work!: HopWork;
  #seat: Seat | undefined;
  #isAwake = false;

  constructor(group: Own, work: HopWork) {
    this.group = group;
    this.isSink = 'sink' in work;
    this.sequencer = new Sequencer(group, this.isSink);
    this.#counts = Object.assign(
      Object.create(null) as Record<string, Counts>,
      group.station.shelf.records(this.#countsKey)[0],
    );
    group.hop = this;
    this.setWork(work);
  }

  get isFinished(): boolean {
    return this.group.lanes.every(
      ({ progress }, partition) => progress.floor >= this.group.logOf(partition).confirmedEnd,
    );
  }

  /** Whether it has work that nothing is keeping it from. */
  get canGoOn(): boolean {
    return !this.error && !this.group.dispatcher.error && this.#hasWork();
  }

  /** So much waits to be stored that it takes no new messages, only those that the rest is waiting for. */
  get isSaturated(): boolean {
    return (
      this.sequencer.isBacklogged || sumOf(this.group.lanes, (lane) => lane.leasedCount) >= POLICY.maxPending
    );
  }

  /** A sink's lease costs a frame and a sync in each destination, so a short one waits until the last is confirmed. */
  get isGathering(): boolean {
    return this.isSink && this.sequencer.committingCount > 0 && !this.group.commitsWaitForRoom;
  }

  /** Who is named in a dead letter when no single step can be blamed. */
  get label(): string {
    return this.#stepNames(this.#work).join(',');
  }

  get destinations(): string[] {
    const { services } = this.group.station;
    for (const handle of this.#destinationHandles)
      if (!services.stationWithHandle(handle)) this.#destinationHandles.delete(handle);
    return Array.from(
      this.#destinationHandles,
      (handle) => services.stationWithHandle(handle)!.name,
    ).toSorted();
  }

  get #countsKey(): string {
    return `counts/${this.group.name}`;
  }

  /** Names this hop in the stamps of its outputs. */
  stampSource(partition: number): string {
    return stampSourceOf(this.group.station, this.group.name, partition);
  }

  /** Threads that run the former work get no more messages. */
  setWork(work: HopWork): void {
    const { group } = this;
    this.#leaveSeat();
    if (this.isSink) this.sequencer.redoAll();
    this.#work = work;
    this.error = undefined;
    for (const name in this.#counts) if (!this.#stepNames(work).includes(name)) delete this.#counts[name];
    const maxAckTimeMs =
      'sink' in work ? Infinity : sumOf(work.functions, (step) => step.maxAckTimeMs) || Infinity;
    const policy = { ...POLICY, consumerId: randomUUID(), group: group.name, maxAckTimeMs };
    const { host, seats } = group.station.services;
    this.#seat = newSeat(group, policy, host, true);
    this.#works.set(this.#seat, work);
    seats.set(policy.consumerId, this.#seat);
    this.#announce();
  }

  receive(seat: Seat, partition: number, acked: RangeSet, { outputs, tallies }: HopResult): void {
    const names = this.#stepNames(this.#works.get(seat)!);
    const done = (): void =>
      tallies.forEach(([processed, skipped], index) => this.#count(names[index]!, processed, skipped));
    for (const { station } of outputs) this.#destinationHandles.add(station);

    if (acked.size > 0) this.sequencer.add(this.group.pieceOf({ partition, acked, outputs, done }));
    else done();
  }

  /** A function's former version may finish what it has begun. A sink's former route may be blocked for good. */
  accepts(seat: Seat): boolean {
    return !this.isSink || seat === this.#seat;
  }

  setError(error: string | undefined): void {
    this.error = error;
    if (error) this.group.hopFailed();
  }

  countFailure(name: string): void {
    for (const step of name.split(',')) if (step) this.#countsOf(step).failed++;
  }

  /** Tells the pool when there is something for it, and when there has been nothing for a while. */
  callPool(): void {
    if (!this.#hasWork()) {
      if (this.#isAwake) this.#alarm.ringWithin(LINGER_MS);
      return;
    }
    this.#alarm.cancel();
    if (this.#isAwake) return;
    this.#isAwake = true;
    this.#announce();
  }

  statsOf(name: string): Partial<StepStats> {
    const { error, ...trouble } = this.group.trouble;
    return { ...this.#counts[name], ...trouble, error: this.error ?? this.sequencer.error ?? error };
  }

  save(): void {
    if (!this.group.isDiscarded) this.group.station.shelf.put(this.#countsKey, this.#counts);
  }

  end(): void {
    this.#leaveSeat();
    this.sequencer.end();
  }

  discard(): void {
    this.group.station.shelf.delete(this.#countsKey);
    this.sequencer.round?.discard();
  }

  /** Waiting for room in a destination, or for a fault to be mended, is not work: it must not keep the process alive. */
  #hasWork(): boolean {
    const { group, sequencer } = this;
    if (group.leases.size + sequencer.committingCount > 0 || sequencer.round?.state === 'saving') return true;
    if (this.#seat!.suspects.length > 0) return true;
    if (group.pendingCount > 0 && group.isAwaitingCommit) return true;
    if (sequencer.isStalled) return false;
    return group.lanes.some((lane, partition) => {
      const end = this.isSaturated ? sequencer.waitingEnd(partition) : group.logOf(partition).confirmedEnd;
      return lane.readyCount(end, 1) > 0;
    });
  }

  #announce(): void {
    const { name, services } = this.group.station;
    const order = { consumerId: this.#seat!.policy.consumerId, stationName: name, work: this.#work };
    services.host.channel.tell('hopChanged', order, this.#isAwake);
  }

  #rest(): void {
    this.#isAwake = false;
    this.#announce();
  }

  #leaveSeat(): void {
    if (!this.#seat) return;
    const { dispatcher, station } = this.group;
    this.#alarm.cancel();
    this.#isAwake = false;
    releaseSuspects(this.#seat);
    station.services.host.channel.tell('hopEnded', this.#seat.policy.consumerId);
    for (const member of dispatcher.members)
      dispatcher.end(member, new RingstationError('CLOSED', 'The step was changed or removed.'));
    station.services.seats.delete(this.#seat.policy.consumerId);
  }

  #count(name: string, processed: number, skipped: number): void {
    const counts = this.#countsOf(name);
    counts.processed += processed;
    counts.skipped += skipped;
    if (!this.isSink) return;
    this.error = undefined;
    if (skipped === 0) return;
    const { name: station, services } = this.group.station;
    const describe = (total: number): string =>
      `Station "${station}", sink "${name}": ${messages(total)} failed the schema of a destination that keeps no such dead letters.`;
    services.reporter.count({ event: 'discarded', station, group: name }, skipped, describe);
  }

  #countsOf(name: string): Counts {
    this.group.station.shelf.touch(this);
    return (this.#counts[name] ??= { processed: 0, skipped: 0, failed: 0 });
  }

  #stepNames(work: HopWork): string[] {
    return 'sink' in work ? [work.sink.name] : work.functions.map(({ name }) => name);
  }
}
