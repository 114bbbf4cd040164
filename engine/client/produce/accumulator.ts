import { addressFrame } from '../../frame/envelope.js';
import type { Extras, Payload } from '../../frame/extras.js';
import type { ServingCalls } from '../../protocol/calls.js';
import type { ProduceResult } from '../../protocol/records.js';
import type { Channel } from '../../support/channel.js';
import { produceTimedOut, RingstationError } from '../../support/errors.js';
import { Conditions } from '../../support/promises.js';
import { Alarm, steadyMs, timers } from '../../support/time.js';
import type { ClientStation } from '../station.js';
import type { Confirmation, Watcher } from './confirmation.js';
import { Outbox } from './outbox.js';
import { PendingFrame, UNAWAITED, type PendingFrameOwner } from './pending-frame.js';
import { RowPromises } from './row-promises.js';

/** The serving thread refuses an expired frame for certain. This is how long its word is waited for. */
const VERDICT_GRACE_MS = 250;

/** With this many frames unconfirmed, messages that nobody awaits gather until a frame is full or confirmed. */
const MAX_SMALL_FRAMES = 2;

export interface AccumulatorOptions {
  /** The handle of the station whose handlers produce these messages, or 0. A full destination holds that station up. */
  origin: number;
  /** Hears the failure of messages that were added without a confirmation. */
  onFailure(error: RingstationError): void;
}

/** What the accumulators of one thread share. */
export interface ProducingClient {
  readonly channel: Channel<ServingCalls>;
  /** By ticket. */
  readonly pendingFrames: Map<number, PendingFrame>;
  readonly busyAccumulators: Set<Accumulator>;
  lastTicket: number;
}

/** Gathers one producer's messages for one station into frames. Messages keep their order in each partition. */
export class Accumulator implements PendingFrameOwner {
  readonly #client: ProducingClient;
  readonly options: AccumulatorOptions;

  /** One for dead letters, and two a partition: a frame holds either delayed messages or others. */
  readonly #outboxes: Outbox[] = [];
  /** Those that have been added to since the last `send`. */
  readonly #used = new Set<Outbox>();
  /** Frames without an outcome, oldest first. */
  readonly #open = new Map<PendingFrame, Outbox>();
  readonly #conditions = new Conditions();
  readonly #alarm = new Alarm(() => this.#expire(), { keepsAlive: false });
  /** Where `follow` adds, until the frame leaves or the tick ends. */
  #gathering: Outbox | undefined;
  #postedCount = 0;
  #isSendScheduled = false;
  /** Callers that were confirmed together come back together, and the first of them is then not alone. */
  #expectsCompany = false;
  readonly station: ClientStation;
  /** The size of what has not left this thread, for want of room. */
  queuedBytes = 0;

  constructor(client: ProducingClient, station: ClientStation, options: AccumulatorOptions) {
    this.#client = client;
    this.station = station;
    this.options = options;
  }

  /** Copies the message before it returns. */
  add(
    partition: number,
    payload: Payload,
    extras: Extras | undefined,
    confirmation?: Confirmation,
    tag = 0,
  ): void {
    const outbox = this.#outboxFor(partition, extras);
    this.#pendingIn(outbox, partition, confirmation ? confirmation.timeoutMs : UNAWAITED).add(
      confirmation,
      tag,
    );
    this.#gathering = confirmation || extras ? undefined : outbox;
    this.#scheduleSend();
    this.#fill(outbox, payload, extras);
  }

  /** Adds messages without extras, tagged from 0. */
  addAll(partition: number, payloads: Payload[], confirmation: Confirmation): void {
    const outbox = this.#outboxFor(partition, undefined);
    for (let tag = 0; tag < payloads.length;) {
      const pending = this.#pendingIn(outbox, partition, confirmation.timeoutMs);
      const count = outbox.builder.addUntilFull(payloads, tag);
      pending.add(confirmation, tag, count);
      tag += count;
      if (outbox.builder.isFull) this.#post(outbox);
    }
  }

  /**
   * Adds an unawaited message without extras behind the last one. Returns false, and does nothing, unless that one
   * was unawaited too, came in this tick, and is still gathering company.
   */
  follow(payload: Payload): boolean {
    const outbox = this.#gathering;
    // Another thread may attach a schema at any moment.
    if (outbox === undefined || this.station.schemaId !== 0) return false;
    outbox.staged!.count++;
    this.#fill(outbox, payload, undefined);
    return true;
  }

  addAwaited(
    partition: number,
    payload: Payload,
    extras: Extras | undefined,
    timeoutMs: number,
    watcher: Watcher | undefined,
  ): Promise<ProduceResult> {
    const outbox = this.#outboxFor(partition, extras);
    const pending = this.#pendingIn(outbox, partition, timeoutMs);
    const promises = (pending.promises ??= new RowPromises(timeoutMs));
    pending.add(promises, promises.count);
    const promise = promises.add(watcher);
    this.#fill(outbox, payload, extras);
    return promise;
  }

  /** Sends what has been added, which otherwise leaves at the end of the tick. */
  send(): void {
    for (const outbox of this.#used) this.#sendFrom(outbox);
    // One call for all partitions, which then share a round.
    this.#client.channel.flush();
  }

  /** The same, unless earlier messages are still unconfirmed: then this one may as well gather company. */
  sendIfIdle(): void {
    if (this.#postedCount === 0 && !this.#expectsCompany) this.send();
  }

  shortened(limitBytes: number): Promise<void> {
    return this.#conditions.until(() => this.queuedBytes <= limitBytes);
  }

  /** Resolves when everything added so far is confirmed, or has failed. */
  async drained(): Promise<void> {
    this.send();
    const { lastTicket } = this.#client;
    await this.#conditions.until(() => (this.#open.keys().next().value?.ticket ?? Infinity) > lastTicket);
    // The timer would keep a producer that has been stopped in memory.
    if (this.#open.size === 0) this.#alarm.cancel();
  }

  /** The station or the broker has ended. */
  abandon({ code, message, cause }: RingstationError): void {
    for (const pending of this.#open.keys()) {
      pending.abandon(
        new RingstationError(code, message, {
          cause,
          mayBeStored: pending.isSent && code !== 'STATION_DESTROYED',
        }),
      );
    }
  }

  finished(pending: PendingFrame): void {
    const outbox = this.#open.get(pending)!;
    this.#open.delete(pending);
    this.#client.pendingFrames.delete(pending.ticket);
    if (outbox.staged === pending) outbox.staged = this.#gathering = undefined;
    else this.#postedCount--;
    outbox.withdraw(pending);
    this.#expectsCompany = pending.hasSeveralCallers;
    if (this.#used.size > 0) this.#scheduleSend();
    if (this.#open.size === 0) {
      this.#client.busyAccumulators.delete(this);
      this.#client.channel.release();
    }
    this.#conditions.check();
  }

  #outboxFor(partition: number, extras: Extras | undefined): Outbox {
    const slot =
      extras === undefined ? 2 * partition : extras.note ? 0 : 2 * partition - (extras.delayMs > 0 ? 1 : 0);
    return (this.#outboxes[slot] ??= this.#newOutbox(partition, slot === 0));
  }

  #pendingIn(outbox: Outbox, partition: number, timeoutMs: number): PendingFrame {
    return outbox.staged?.timeoutMs === timeoutMs ? outbox.staged : this.#stage(outbox, partition, timeoutMs);
  }

  #fill(outbox: Outbox, payload: Payload, extras: Extras | undefined): void {
    outbox.builder.add(payload, extras);
    if (outbox.builder.isFull) this.#post(outbox);
  }

  #newOutbox(partition: number, isForLetters: boolean): Outbox {
    return new Outbox({
      channel: this.#client.channel,
      station: this.station,
      partition,
      ignoresGate: this.options.origin !== 0 || isForLetters,
      queued: (sizeBytes) => {
        this.queuedBytes += sizeBytes;
        if (sizeBytes < 0) this.#conditions.check();
      },
    });
  }

  #stage(outbox: Outbox, partition: number, timeoutMs: number): PendingFrame {
    const client = this.#client;
    if (outbox.staged) this.#post(outbox);
    if (this.#open.size === 0) {
      client.busyAccumulators.add(this);
      client.channel.hold();
    }
    const pending = (outbox.staged = new PendingFrame(this, ++client.lastTicket, partition, timeoutMs));
    client.pendingFrames.set(pending.ticket, pending);
    this.#open.set(pending, outbox);
    this.#used.add(outbox);
    this.#scheduleSend();
    return pending;
  }

  #sendAtEndOfTick(): void {
    this.#isSendScheduled = false;
    this.#gathering = undefined;
    // More small frames would only queue behind those, and nobody is waiting for these messages.
    const isBehind = this.#postedCount >= MAX_SMALL_FRAMES;
    for (const outbox of this.#used) {
      if (isBehind && outbox.staged?.timeoutMs === UNAWAITED) outbox.announce();
      else this.#sendFrom(outbox);
    }
  }

  #sendFrom(outbox: Outbox): void {
    if (outbox.staged) this.#post(outbox);
    outbox.ringBell();
    this.#used.delete(outbox);
  }

  // From a promise callback this runs only once no other is waiting, so a loop of awaited calls fills frames.
  #scheduleSend(): void {
    if (!this.#isSendScheduled) timers.nextTick(this.#sendAtEndOfTick.bind(this));
    this.#isSendScheduled = true;
  }

  #post(outbox: Outbox): void {
    const pending = outbox.staged!;
    outbox.staged = this.#gathering = undefined;
    this.#postedCount++;
    if (pending.timeoutMs !== UNAWAITED)
      this.#alarm.ringBy((pending.expiresAtMs = steadyMs() + pending.timeoutMs));
    const frame = outbox.builder.finish();
    addressFrame(frame, this.options.origin, pending.ticket, pending.expiresAtMs);
    outbox.post(pending, frame);
  }

  #expire(): void {
    const nowMs = steadyMs();
    for (const pending of this.#open.keys()) {
      if (pending.expiresAtMs > nowMs) this.#alarm.ringBy(pending.expiresAtMs);
      else if (!pending.isSent) pending.abandon(produceTimedOut(this.station.name, false));
      else if (pending.isLate) pending.stopWaiting(produceTimedOut(this.station.name, true));
      else {
        pending.isLate = true;
        this.#alarm.ringBy((pending.expiresAtMs = nowMs + VERDICT_GRACE_MS));
      }
    }
  }
}
