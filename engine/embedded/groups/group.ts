import type { GroupStats } from '../../backend/records.js';
import type { Position } from '../../backend/settings.js';
import { Lane } from '../../group/lane.js';
import { Progress, SEQUENCE_LIMIT } from '../../group/progress.js';
import { sequenceAt } from '../../group/run.js';
import type { Shelf } from '../../log/journal.js';
import type { Log } from '../../log/log.js';
import { type BurialNote, type Buried, DispatchedGroup } from '../../serving/dispatch/dispatched-group.js';
import type { HeldLease } from '../../serving/dispatch/held-lease.js';
import type { Seat } from '../../serving/dispatch/holder.js';
import type { Piece, PieceContents } from '../../serving/hops/piece.js';
import { RESENT } from '../../serving/protocol.js';
import { sumOf } from '../../support/collections.js';
import { type Range, skipOver } from '../../support/range-set.js';
import { messages } from '../../support/reporter.js';
import { LogPiece } from '../hops/log-piece.js';
import { Round } from '../hops/round.js';
import type { Partition, Removal } from '../station/partition.js';
import type { StationStore } from '../station/station-store.js';
import { settledFromNow } from './idleness.js';

/** A group that reads its station's logs, and keeps its progress in the journal. */
export class Group extends DispatchedGroup<StationStore> {
  /** Set if it is a hop. */
  round: Round | undefined;
  readonly #logs: Log[];

  static savedNames(shelf: Shelf): Set<string> {
    return new Set(shelf.keys().flatMap((key) => /^group\/(.+)\/\d+$/.exec(key)?.[1] ?? []));
  }

  /** Without `start`, goes on from what was saved. */
  constructor(
    station: StationStore,
    name: string,
    start: ((partition: number) => Position) | undefined,
    reads: 'log' | 'inputs' = 'log',
  ) {
    super(station, name);
    this.#logs = [
      station.letters.log,
      ...station.partitions.map(({ log, inputs }) => (reads === 'log' ? log : inputs.log)),
    ];
    const progress = station.partitions.map((partition) =>
      this.#progress(
        partition.number,
        start && (reads === 'log' ? this.#settledAt(partition, start(partition.number)) : []),
      ),
    );
    progress.unshift(this.#progress(RESENT, start && [[1, SEQUENCE_LIMIT]]));
    if (!start) {
      for (const { number } of station.partitions) station.bringBack(progress[number]!, this.logOf(number));
      progress[RESENT]!.settle(station.letters.log.end, SEQUENCE_LIMIT);
    }
    this.lanes.push(...progress.map((own, partition) => this.#lane(own, partition)));
    for (const partition of this.allPartitions) {
      const { skipped, gone } = this.logOf(partition);
      for (const [from, to] of skipped) this.forget(partition, from, to, 'purged');
      for (const [from, to] of gone) this.forget(partition, from, to, 'expired');
    }
  }

  get isAwaitingCommit(): boolean {
    return !this.station.committer.isIdle;
  }

  get commitsWaitForRoom(): boolean {
    return false;
  }

  logOf(partition: number): Log {
    return this.#logs[partition]!;
  }

  idle(seat: Seat): Promise<void> {
    return this.station.services.conditions.until(settledFromNow(this, seat));
  }

  pieceOf(contents: PieceContents): Piece {
    return new LogPiece(this.station, contents.partition === RESENT ? this.round!.id : 0, contents);
  }

  openRound(): Round {
    return (this.round = new Round(this));
  }

  /** Handlers that are running finish on the old lanes, where their outcome changes nothing. */
  seek(position: Position, onlyPartition: number | undefined): void {
    this.station.retention.apply();
    for (const partition of this.station.partitions) {
      const { number } = partition;
      if (number !== (onlyPartition ?? number)) continue;
      const settled = this.#settledAt(partition, position);
      for (const lease of this.leases) if (lease.partition === number) lease.revoke();
      this.laneOf(number).progress.discard();
      this.lanes[number] = this.#lane(this.#progress(number, settled), number);
    }
    this.station.changed();
  }

  /** Returns how many of the removed messages the group was still to get. */
  forget(partition: number, from: number, to: number, why: Removal): number {
    const lane = this.laneOf(partition);
    if (lane.progress.settled.covers(from, to)) return 0;
    for (const lease of this.leases) {
      const { run } = lease;
      if (lease.partition !== partition || run.first >= to || sequenceAt(run, run.count - 1) < from) continue;
      lease.revoke();
      lease.harvest();
    }
    const missed = lane.forget(from, to);
    this.countMissed(missed, why);
    return missed;
  }

  countMissed(count: number, why: Removal = 'expired'): void {
    if (count === 0 || why === 'purged') return;
    const { name, services, shelf } = this.station;
    const { progress } = this.laneOf(RESENT);
    progress.missed += count;
    shelf.touch(progress);
    if (why === 'dropped') return;
    services.reporter.count(
      { event: 'missed', station: name, group: this.name },
      count,
      (total) =>
        `Station "${name}": ${messages(total)} expired before the ${this.hop ? `sink "${this.hop.label}"` : `group "${this.name}"`} had settled them.`,
    );
  }

  /** Whether the message is unsettled, and in nobody's hands. */
  isWaiting(partition: number, sequence: number): boolean {
    this.harvest();
    const isRunning = (lease: HeldLease): boolean =>
      lease.partition === partition &&
      lease.runningIndexes().some((index) => sequenceAt(lease.run, index) === sequence);
    return !this.laneOf(partition).progress.settled.has(sequence) && ![...this.leases].some(isRunning);
  }

  isAboutToRead(log: Log, end: number): boolean {
    const isBehind = (lane: Lane, partition: number): boolean =>
      this.logOf(partition) === log && lane.progress.floor < end;
    return this.leases.size > 0 && this.lanes.some(isBehind);
  }

  stats(): GroupStats {
    const running = [...this.leases].flatMap((lease) =>
      lease.runningIndexes().map((index) => lease.chargedBefore(index)),
    );
    const failed = sumOf(this.lanes, ({ progress }) => progress.failed.size);
    return {
      name: this.name,
      lag: sumOf(this.allPartitions, (partition) =>
        this.laneOf(partition).progress.unsettledBefore(this.logOf(partition).confirmedEnd),
      ),
      consumers: this.consumerCount,
      inFlight: running.length,
      retrying: Math.max(0, failed - running.filter((charged) => charged > 0).length),
      missed: this.laneOf(RESENT).progress.missed,
      ...this.trouble,
    };
  }

  /** Removes what was saved. */
  discard(): void {
    this.isDiscarded = true;
    this.hop?.discard();
    for (const { progress } of this.lanes) progress.discard();
  }

  protected storeLetter(sequence: number, note: BurialNote, buried: Buried): void {
    this.station.undertaker.bury({ log: this.logOf(note.partition), sequence, note, buried });
  }

  protected override dropLetter(id: number): void {
    this.station.letters.close(id);
    this.station.changed();
  }

  protected renewLanes(): void {
    this.lanes.forEach(({ progress, toTrace }, partition) => {
      this.lanes[partition] = Object.assign(this.#lane(progress, partition), { toTrace });
    });
  }

  #progress(partition: number, settled: Range[] | undefined): Progress {
    return new Progress(this.station.shelf, `group/${this.name}/${partition}`, settled);
  }

  #lane(progress: Progress, partition: number): Lane {
    return new Lane(progress, this.ordering, (sequence) => this.logOf(partition).segments.frameAt(sequence));
  }

  /** What counts as settled for a group that stands at `position`. */
  #settledAt(partition: Partition, position: Position): Range[] {
    const { segments, confirmedEnd } = partition.log;
    const hidden = this.station.retention.hiddenIn(partition);
    let first: number;
    if ('sequence' in position) first = position.sequence;
    else if ('time' in position)
      first = segments.firstMarkWhere((mark) => mark.timeMs >= position.time).sequence;
    else {
      const visible = [...hidden.gaps(1, confirmedEnd)];
      first = skipOver(visible, Math.max(0, sumOf(visible, ([from, to]) => to - from) - position.last));
    }
    return [[1, Math.min(first, confirmedEnd)], ...hidden];
  }
}
