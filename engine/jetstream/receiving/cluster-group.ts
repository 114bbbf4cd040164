import { setTimeout as sleep } from 'node:timers/promises';
import type { ConsumerPolicy, Ordering } from '../../backend/settings.js';
import { sequenceAt } from '../../group/run.js';
import {
  type BurialNote,
  type Buried,
  DispatchedGroup,
  groupConflict,
} from '../../serving/dispatch/dispatched-group.js';
import type { HeldLease } from '../../serving/dispatch/held-lease.js';
import type { Member, PendingClaim, Seat } from '../../serving/dispatch/holder.js';
import type { Piece, PieceContents } from '../../serving/hops/piece.js';
import { HOP_PREFIX } from '../../serving/hops/pipeline-record.js';
import { RESENT } from '../../serving/protocol.js';
import { within } from '../../support/alarm.js';
import { ignore } from '../../support/deferred.js';
import { messageOf, type RingstationError } from '../../support/errors.js';
import { StreamPiece } from '../sending/stream-piece.js';
import { tokenOf } from '../server/names.js';
import { copyAs, frameOf, type PlainMessage } from '../server/plain-message.js';
import { dropLetters } from '../station/letters.js';
import type { ClusterStation } from '../station/cluster-station.js';
import { Faults } from '../station/faults.js';
import { noteOn, resendTo } from '../station/letters.js';
import type { GroupRecord } from '../station/record.js';
import { groupIdle } from './idleness.js';
import { Inbox } from './inbox.js';
import { OrderedInbox } from './ordered-inbox.js';
import { MAX_PULL } from './puller.js';

/** A process that cannot run a hop leaves it to the others for this long. */
const FAILED_HOP_REST_MS = 3000;
const LETTER_RETRY_MS = 1000;
const TOP_UP_MS = 1000;

/** The part of a group that works in this process. Its position is in the cluster. */
export class ClusterGroup extends DispatchedGroup<ClusterStation> {
  #inboxes: Inbox[] = [];
  #record: GroupRecord;
  #purgeCount: number;
  #stopAnswering: (() => void) | undefined;
  /** Resolves when the messages that it has acked ahead, and not started, are back in the cluster. */
  handedBack = Promise.resolve();
  readonly faults = new Faults((message) =>
    this.station.warn('group', `Group "${this.hop?.label ?? this.name}": ${message}`),
  );

  constructor(station: ClusterStation, record: GroupRecord) {
    super(station, record.name);
    this.#record = record;
    this.#purgeCount = station.record.purgeCount;
    this.renewLanes();
  }

  get isAwaitingCommit(): boolean {
    return this.buryingCount > 0;
  }

  get commitsWaitForRoom(): boolean {
    return true;
  }

  /** Whether it is still storing dead letters or outputs. */
  get isStoring(): boolean {
    return this.buryingCount + (this.hop?.sequencer.committingCount ?? 0) > 0;
  }

  /** Whether its hop cannot go on for the moment. */
  get isBlocked(): boolean {
    const { hop, faults, station } = this;
    const isWaitingForRoom = hop!.destinations.some(
      (name) => station.relay.knownStation(name)?.outlets.isHeldUp,
    );
    return (
      !station.server.isUp || isWaitingForRoom || (hop!.statsOf('').error ?? faults.summary) !== undefined
    );
  }

  get #workSubject(): string {
    return `ringstation_work.${this.station.id}.${tokenOf(this.name)}`;
  }

  logOf(partition: number): Inbox {
    return this.#inboxes[partition]!;
  }

  resendUnstarted(letters: PlainMessage[]): void {
    const resent = resendTo(this.station, this.name, letters);
    this.station.relay.finishBeforeClosing(resent);
    this.handedBack = Promise.allSettled([this.handedBack, resent]).then(ignore);
  }

  /** JetStream does not tell. */
  countMissed(): void {}

  idle(seat: Seat): Promise<void> {
    return groupIdle(this, this.partitionsOf(seat));
  }

  pieceOf(contents: PieceContents): Piece {
    return new StreamPiece(this, contents);
  }

  openRound(): undefined {}

  wants(partition: number): boolean {
    if (this.hop) return !this.station.relay.hasFinishedHops || this.leases.size > 0 || this.isStoring;
    for (const { seat } of this.dispatcher.members)
      if (!seat.paused && this.partitionsOf(seat).includes(partition)) return true;
    return false;
  }

  /** A hop has no member until it has messages. */
  demandFor(partition: number): number {
    return this.hop ? (this.hop.isSaturated ? 0 : MAX_PULL) : this.dispatcher.demandFor(partition);
  }

  /** A claim that is answered at once must first hear from the cluster. */
  override claim(member: Member, claim: PendingClaim): void {
    if (!claim.immediate) return super.claim(member, claim);
    const partitions = this.partitionsOf(member.seat).filter((partition) => this.wants(partition));
    const toppedUp = Promise.all(partitions.map((partition) => this.logOf(partition).topUp(claim.max)));
    void within(TOP_UP_MS, toppedUp).then(() => super.claim(member, claim));
  }

  override traceAhead(leases: HeldLease[]): Promise<unknown> {
    const traces = leases.flatMap((lease) =>
      lease
        .unfinishedIndexes()
        .map((index) => this.logOf(lease.partition).trace(sequenceAt(lease.run, index), lease.isAlone)),
    );
    return Promise.all(traces);
  }

  override hopFailed(): void {
    for (const inbox of this.#inboxes) if (inbox instanceof OrderedInbox) inbox.standBy(FAILED_HOP_REST_MS);
  }

  /** Rejects if consumers in another process are at work with another order or delivery strategy. */
  async checkOthers({ ordered, atMostOnce }: ConsumerPolicy): Promise<void> {
    const answer = await this.station.server.askOthers(this.#workSubject);
    if (answer && answer !== JSON.stringify([ordered, atMostOnce]))
      throw groupConflict(this.name, ...(JSON.parse(answer) as [Ordering, boolean]));
  }

  /** Takes in a seek, a first resend or a purge, from this process or another. */
  follow(record: GroupRecord, purgeCount: number): void {
    const isPurged = purgeCount !== this.#purgeCount;
    [this.#record, this.#purgeCount] = [record, purgeCount];
    this.#inboxes.forEach((inbox, partition) => {
      const consumer = record.consumers[partition] || undefined;
      if (inbox.consumer !== consumer || (isPurged && partition !== RESENT)) inbox.follow(consumer);
    });
  }

  react(): void {
    this.hop?.sequencer.advance();
    this.hop?.callPool();
    this.dispatcher.dispatch();
    for (const inbox of this.#inboxes) inbox.tend();
    this.#answerWhile(this.isAtWork && !this.hop);
  }

  override end(reason: RingstationError): void {
    super.end(reason);
    for (const inbox of this.#inboxes) inbox.end(reason.code === 'CLOSED');
    this.#answerWhile(false);
  }

  protected storeLetter(sequence: number, note: BurialNote, buried: Buried): void {
    const inbox = this.logOf(note.partition);
    const delivery = inbox.deliveryAt(sequence);
    if (!delivery || (note.kind === 'poison' && !this.station.settings.sendPoisonMsgToDls))
      return buried(undefined);
    void this.#storeLetter(copyAs(delivery.message, inbox.idOf(delivery), noteOn(delivery, note)), buried);
  }

  protected override dropLetter(id: number): void {
    const { station } = this;
    station.relay.finishBeforeClosing(
      dropLetters(station, [id]).catch((error: unknown) => station.warn('deadLetters', messageOf(error))),
    );
  }

  protected renewLanes(): void {
    for (const inbox of this.#inboxes) inbox.end(true);
    this.#answerWhile(false);
    const isInOrder = this.ordering !== false || this.name.startsWith(HOP_PREFIX);
    this.#inboxes = this.allPartitions.map((partition) =>
      isInOrder && partition !== RESENT
        ? new OrderedInbox(this, partition, this.ordering)
        : new Inbox(this, partition, false),
    );
    this.#inboxes.forEach(({ lane }, partition) => (this.lanes[partition] = lane));
    this.follow(this.#record, this.#purgeCount);
  }

  /** A letter that cannot be stored leaves its message unsettled, and is tried again. */
  async #storeLetter(letter: PlainMessage, buried: Buried): Promise<void> {
    const { station } = this;
    while (!this.endedBy) {
      try {
        const [stored] = await station.outlets.sendLetters([letter]);
        this.faults.clear(letter);
        buried({ frame: frameOf([letter], stored!.sequence, Date.now()), row: 0 });
        return station.changed();
      } catch (error) {
        if (!this.endedBy)
          this.faults.report(letter, `A dead letter cannot be stored yet. ${messageOf(error)}`);
        await sleep(LETTER_RETRY_MS);
      }
    }
  }

  #answerWhile(isAtWork: boolean): void {
    if (isAtWork)
      this.#stopAnswering ??= this.station.server.answer(
        this.#workSubject,
        JSON.stringify([this.ordering, this.atMostOnce]),
      );
    else {
      this.#stopAnswering?.();
      this.#stopAnswering = undefined;
    }
  }
}
