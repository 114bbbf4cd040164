import {
  MAX_REASON_LENGTH,
  type DeadLetter,
  type GroupStats,
  type LetterNote,
  type SlowCall,
} from '../../backend/records.js';
import type { ConsumerPolicy, Ordering, StationSettings } from '../../backend/settings.js';
import { sequenceOf } from '../../frame/envelope.js';
import type { Lane } from '../../group/lane.js';
import type { Shelf } from '../../log/journal.js';
import { asBuffer } from '../../support/bytes.js';
import { sumOf } from '../../support/collections.js';
import { RingstationError, show } from '../../support/errors.js';
import { RecentMap } from '../../support/recent-map.js';
import { messages } from '../../support/reporter.js';
import type { ErrorRecord } from '../../support/thrown.js';
import { toWire } from '../../support/wire-error.js';
import type { ThreadServices } from '../authority.js';
import type { Hop } from '../hops/hop.js';
import type { Piece, PieceContents } from '../hops/piece.js';
import type { ResendRound } from '../hops/sequencer.js';
import type { LeaseSpan } from '../lease-terms.js';
import { RESENT } from '../protocol.js';
import { Dispatcher } from './dispatcher.js';
import { SLOW_CALL_MS, type HeldLease } from './held-lease.js';
import type { Member, PendingClaim, Seat } from './holder.js';

const MAX_LISTED_CALLS = 10;
const MAX_REVOCABLE_LETTERS = 1000;

/** Where the messages of one lane are. */
export interface LeaseSource {
  /** Messages may be leased up to here. */
  readonly confirmedEnd: number;
  /** Changes whenever a span handed out before may have become unreadable. */
  readonly layoutVersion: number;
  /** The message `from`, and as many of those before `to` as lie with it. */
  spanFor(from: number, to: number): LeaseSpan;
}

/** What a group needs of its station. */
export interface GroupHome {
  readonly handle: number;
  readonly id: string;
  readonly name: string;
  readonly settings: StationSettings;
  readonly endedBy: RingstationError | undefined;
  readonly shelf: Shelf;
  readonly services: ThreadServices;
  /** Call after any change to what is stored or settled. */
  changed(): void;
  warn(event: string, message: string): void;
}

/** Why a message becomes a dead letter. */
export interface Cause {
  reason: string;
  letterKind?: DeadLetter['kind'];
  blamed?: string;
  error?: ErrorRecord;
}

export type BurialNote = Pick<
  LetterNote,
  'kind' | 'group' | 'step' | 'reason' | 'deliveries' | 'partition' | 'error'
>;

/** Hears of the stored letter, or with undefined that none is kept. */
export type Buried = (letter: { frame: Uint8Array; row: number } | undefined) => void;

/** A consumer group: a lane for each partition and one for resent dead letters, and the consumers that share them. */
export abstract class DispatchedGroup<Home extends GroupHome = GroupHome> {
  readonly station: Home;
  readonly name: string;
  /** By partition number. */
  readonly lanes: Lane[] = [];
  readonly seats = new Set<Seat>();
  readonly leases = new Set<HeldLease>();
  readonly dispatcher: Dispatcher = new Dispatcher(this);
  ordering: Ordering = false;
  atMostOnce = false;
  endedBy: RingstationError | undefined;
  isDiscarded = false;
  /** Set if the engine runs the group itself, for a station's functions or a sink. */
  hop: Hop | undefined;
  protected readonly allPartitions: number[];
  protected buryingCount = 0;
  /** By lane and sequence, the ids of the latest dead letters, which a late ack takes back. */
  readonly #letters = new WeakMap<Lane, RecentMap<number, number>>();

  constructor(station: Home, name: string) {
    this.station = station;
    this.name = name;
    this.allPartitions = Array.from({ length: station.settings.partitionsNumber + 1 }, (_, number) => number);
  }

  /** Whether something that it has stored, such as a dead letter, may be about to be confirmed. */
  abstract get isAwaitingCommit(): boolean;
  /** For a hop: whether outputs wait for room after they are appended, so that a commit can take for ever. */
  abstract get commitsWaitForRoom(): boolean;
  abstract logOf(partition: number): LeaseSource;
  /** Counts messages that left the station before the group had settled them. */
  abstract countMissed(count: number): void;
  /** Resolves when the seat's partitions have settled all that is confirmed now. */
  abstract idle(seat: Seat): Promise<void>;
  /** For a hop: takes over the outputs of one lease. */
  abstract pieceOf(contents: PieceContents): Piece;
  /** For a hop whose resent letters need rounds to be stored exactly once. */
  abstract openRound(): ResendRound | undefined;
  protected abstract storeLetter(sequence: number, note: BurialNote, buried: Buried): void;
  /** The letter's message has been handled after all. */
  protected dropLetter(_id: number): void {}
  /** The order or the delivery strategy has changed. */
  protected abstract renewLanes(): void;

  get pendingCount(): number {
    return this.buryingCount + sumOf(this.lanes, (lane) => lane.pendingCount);
  }

  get isAtWork(): boolean {
    const suspectCount = sumOf(this.seats, ({ suspects }) => suspects.length);
    return this.dispatcher.members.size + this.leases.size + this.buryingCount + suspectCount > 0;
  }

  get consumerCount(): number {
    return sumOf(this.seats, ({ isStopped }) => (isStopped ? 0 : 1));
  }

  /** What its stats show only while something is wrong. */
  get trouble(): Pick<GroupStats, 'error' | 'slowCalls'> {
    const error = this.dispatcher.error ?? [...this.seats].find((seat) => seat.error)?.error;
    const slowCalls = [...this.leases]
      .flatMap((lease) => lease.slowCalls())
      .toSorted((a, b) => b.runningMs - a.runningMs)
      .slice(0, MAX_LISTED_CALLS);
    return { ...(error && { error }), ...(slowCalls.length > 0 && { slowCalls }) };
  }

  laneOf(partition: number): Lane {
    return this.lanes[partition]!;
  }

  partitionsOf({ policy: { partition } }: Seat): number[] {
    return partition === undefined ? this.allPartitions : [RESENT, partition];
  }

  /** Whether handlers that began before a seek are still at work in an ordered partition. */
  awaitsFormerLane(partition: number): boolean {
    if (!this.ordering) return false;
    for (const lease of this.leases)
      if (
        lease.partition === partition &&
        lease.lane !== this.laneOf(partition) &&
        lease.member.acksOnReturn &&
        lease.isAtWork
      )
        return true;
    return false;
  }

  claim(member: Member, claim: PendingClaim): void {
    this.dispatcher.claim(member, claim);
  }

  /** For a store that cannot note a grant at once: traced leases are sent when this resolves. It never rejects. */
  traceAhead?(leases: HeldLease[]): Promise<unknown>;

  /** The pool cannot run the group's hop. */
  hopFailed(): void {}

  /** Order and delivery strategy belong to the group. They change only while no consumer is at work. */
  adopt({ ordered, atMostOnce }: ConsumerPolicy): void {
    if (ordered === this.ordering && atMostOnce === this.atMostOnce) return;
    if (this.isAtWork) throw groupConflict(this.name, this.ordering, this.atMostOnce);
    this.ordering = ordered;
    this.atMostOnce = atMostOnce;
    this.renewLanes();
  }

  bury(seat: Seat, lane: Lane, partition: number, sequence: number, deliveries: number, cause: Cause): void {
    if (this.endedBy || lane !== this.laneOf(partition)) return;
    const { hop, name } = this;
    const {
      reason,
      letterKind: kind = hop ? (hop.isSink ? 'routing' : 'function') : 'poison',
      blamed = hop?.label ?? name,
    } = cause;
    this.buryingCount++;
    const note = {
      kind,
      group: blamed,
      step: name,
      reason: reason.slice(0, MAX_REASON_LENGTH),
      deliveries,
      partition,
      error: cause.error,
    };
    this.storeLetter(sequence, note, (letter) => {
      this.buryingCount--;
      const hasSucceeded = lane.hasSucceeded(sequence);
      lane.settle(sequence, sequence + 1);
      const id = letter && sequenceOf(asBuffer(letter.frame)) + letter.row;
      if (hasSucceeded) return id ? this.dropLetter(id) : undefined;
      if (id) this.#lettersOf(lane).set(sequence, id);
      this.#reportBurial(note, letter !== undefined);
      if (hop) hop.countFailure(blamed);
      else if (letter) seat.home.channel.tell('deadLetter', seat.policy.consumerId, letter.frame, letter.row);
    });
  }

  /** An overdue delivery has succeeded after all. */
  settleLate(lane: Lane, sequence: number): void {
    if (this.endedBy || !this.lanes.includes(lane)) return;
    const letterId = this.#lettersOf(lane).take(sequence);
    if (letterId) this.dropLetter(letterId);
    else lane.settleLate(sequence);
    this.station.changed();
  }

  reportSlowCall({ partition, sequence }: SlowCall): void {
    const { name, services } = this.station;
    const [kind, group] = this.hop ? ['function', this.hop.label] : ['group', this.name];
    services.reporter.count(
      { event: 'slowCall', station: name, group },
      1,
      (count) =>
        `Station "${name}", ${kind} "${group}": the call for message ${sequence} of partition ${partition} has run for ${SLOW_CALL_MS / 1000} s${count > 1 ? `, and so have ${count - 1} more` : ''}.`,
    );
  }

  harvest(): void {
    for (const lease of this.leases) lease.harvest();
  }

  end(reason: RingstationError): void {
    this.endedBy = reason;
    for (const member of this.dispatcher.members) this.dispatcher.end(member, reason);
    this.dispatcher.stop();
    this.hop?.end();
    for (const { home, policy } of this.seats)
      home.channel.tell('groupEnded', policy.consumerId, toWire(reason));
  }

  #lettersOf(lane: Lane): RecentMap<number, number> {
    if (!this.#letters.has(lane)) this.#letters.set(lane, new RecentMap(MAX_REVOCABLE_LETTERS));
    return this.#letters.get(lane)!;
  }

  #reportBurial({ kind, group, reason }: BurialNote, isKept: boolean): void {
    const { name, services } = this.station;
    const outcome = isKept ? 'went to the dead letters' : 'failed for good, with no dead letter kept';
    services.reporter.count(
      { event: isKept ? 'deadLetter' : 'discarded', station: name, group },
      1,
      (count) =>
        `Station "${name}", ${STEP_WORDS[kind]}${group && ` "${group}"`}: ${messages(count)} ${outcome}. Last reason: ${show(reason)}`,
    );
  }
}

const STEP_WORDS = { poison: 'group', function: 'function', routing: 'sink', schema: 'schema' };

export function groupConflict(name: string, ordering: Ordering, atMostOnce: boolean): RingstationError {
  return new RingstationError(
    'GROUP_CONFLICT',
    `The group "${name}" is at work with ordered: ${show(ordering)} and deliveryStrategy: '${atMostOnce ? 'atMostOnce' : 'atLeastOnce'}'. ` +
      'Give every consumer of a group the same two options, or stop the others first.',
  );
}

export function reportSchemaFailures({ name, services }: GroupHome, count: number): void {
  const describe = (total: number): string =>
    `Station "${name}": ${messages(total)} failed its schema, and went to the dead letters.`;
  services.reporter.count({ event: 'deadLetter', station: name }, count, describe);
}
