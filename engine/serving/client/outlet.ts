import type { Confirmation, Outlet, OutletOptions, Watcher } from '../../backend/producing.js';
import type { Extras, Payload, ProduceResult } from '../../backend/records.js';
import { addressFrame } from '../../frame/envelope.js';
import { Alarm } from '../../support/alarm.js';
import { steadyMs } from '../../support/clock.js';
import { produceTimedOut } from '../../support/common-errors.js';
import { Conditions } from '../../support/conditions.js';
import { RingstationError } from '../../support/errors.js';
import { timers } from '../../support/timers.js';
import type { Link } from './link.js';
import { Outbox } from './outbox.js';
import { Parcel, type ParcelOwner, UNAWAITED } from './parcel.js';
import { RowPromises } from './row-promises.js';
import type { StationLink } from './station-link.js';

/** The serving thread refuses an expired frame for certain. This is how long its word is waited for. */
const VERDICT_GRACE_MS = 250;

/** With this many frames unconfirmed, messages that nobody awaits gather until a frame is full or confirmed. */
const MAX_SMALL_FRAMES = 2;

export class RingOutlet implements Outlet, ParcelOwner {
  readonly #link: Link;
  readonly #options: OutletOptions;
  readonly #origin: number;
  /** One for dead letters, and two a partition: a frame holds either delayed messages or others. */
  readonly #outboxes: Outbox[] = [];
  /** Those that have been added to since the last `send`. */
  readonly #used = new Set<Outbox>();
  /** Parcels without an outcome, oldest first. */
  readonly #open = new Map<Parcel, Outbox>();
  readonly #conditions = new Conditions();
  readonly #alarm = new Alarm(() => this.#expire(), { keepsAlive: false });
  /** Where `follow` adds, until the frame leaves or the tick ends. */
  #gathering: Outbox | undefined;
  #postedCount = 0;
  #isSendScheduled = false;
  /** Callers that were confirmed together come back together, and the first of them is then not alone. */
  #expectsCompany = false;
  readonly station: StationLink;
  queuedBytes = 0;

  constructor(link: Link, station: StationLink, options: OutletOptions) {
    this.#link = link;
    this.station = station;
    this.#options = options;
    this.#origin = options.origin;
  }

  add(
    partition: number,
    payload: Payload,
    extras: Extras | undefined,
    confirmation?: Confirmation,
    tag = 0,
  ): void {
    const outbox = this.#outboxFor(partition, extras);
    this.#parcelIn(outbox, partition, confirmation ? confirmation.timeoutMs : UNAWAITED).add(
      confirmation,
      tag,
    );
    this.#gathering = confirmation || extras ? undefined : outbox;
    this.#scheduleSend();
    this.#fill(outbox, payload, extras);
  }

  addAll(partition: number, payloads: Payload[], confirmation: Confirmation): void {
    const outbox = this.#outboxFor(partition, undefined);
    for (let tag = 0; tag < payloads.length;) {
      const parcel = this.#parcelIn(outbox, partition, confirmation.timeoutMs);
      const count = outbox.builder.addUntilFull(payloads, tag);
      parcel.add(confirmation, tag, count);
      tag += count;
      if (outbox.builder.isFull) this.#post(outbox);
    }
  }

  follow(payload: Payload): boolean {
    const outbox = this.#gathering;
    // Another thread may attach a schema at any moment.
    if (outbox === undefined || this.station.schemaId[0] !== 0) return false;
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
    const parcel = this.#parcelIn(outbox, partition, timeoutMs);
    const promises = (parcel.promises ??= new RowPromises(timeoutMs));
    parcel.add(promises, promises.count);
    const promise = promises.add(watcher);
    this.#fill(outbox, payload, extras);
    return promise;
  }

  send(): void {
    for (const outbox of this.#used) this.#sendFrom(outbox);
  }

  sendIfIdle(): void {
    if (this.#postedCount === 0 && !this.#expectsCompany) this.send();
  }

  shortened(limitBytes: number): Promise<void> {
    return this.#conditions.until(() => this.queuedBytes <= limitBytes);
  }

  async drained(): Promise<void> {
    this.send();
    const { lastTicket } = this.#link;
    await this.#conditions.until(() => (this.#open.keys().next().value?.ticket ?? Infinity) > lastTicket);
    // The timer would keep a producer that has been stopped in memory.
    if (this.#open.size === 0) this.#alarm.cancel();
  }

  /** The station or the broker has ended. */
  abandon({ code, message, cause }: RingstationError): void {
    for (const parcel of this.#open.keys()) {
      parcel.abandon(
        new RingstationError(code, message, {
          cause,
          mayBeStored: parcel.isSent && code !== 'STATION_DESTROYED',
        }),
      );
    }
  }

  failedUnawaited(error: RingstationError): void {
    this.#options.onFailure(error);
  }

  finished(parcel: Parcel): void {
    const outbox = this.#open.get(parcel)!;
    this.#open.delete(parcel);
    this.#link.parcels.delete(parcel.ticket);
    if (outbox.staged === parcel) outbox.staged = this.#gathering = undefined;
    else this.#postedCount--;
    outbox.withdraw(parcel);
    this.#expectsCompany = parcel.hasSeveralCallers;
    if (this.#used.size > 0) this.#scheduleSend();
    if (this.#open.size === 0) {
      this.#link.busyOutlets.delete(this);
      this.#link.channel.release();
    }
    this.#conditions.check();
  }

  #outboxFor(partition: number, extras: Extras | undefined): Outbox {
    const slot =
      extras === undefined ? 2 * partition : extras.note ? 0 : 2 * partition - (extras.delayMs > 0 ? 1 : 0);
    return (this.#outboxes[slot] ??= this.#newOutbox(partition, slot === 0));
  }

  #parcelIn(outbox: Outbox, partition: number, timeoutMs: number): Parcel {
    return outbox.staged?.timeoutMs === timeoutMs ? outbox.staged : this.#stage(outbox, partition, timeoutMs);
  }

  #fill(outbox: Outbox, payload: Payload, extras: Extras | undefined): void {
    outbox.builder.add(payload, extras);
    if (outbox.builder.isFull) this.#post(outbox);
  }

  #newOutbox(partition: number, isForLetters: boolean): Outbox {
    return new Outbox({
      channel: this.#link.channel,
      station: this.station.handle,
      partition,
      ring: () => this.station.producerOf(partition),
      ignoresGate: this.#origin !== 0 || isForLetters,
      queued: (sizeBytes) => {
        this.queuedBytes += sizeBytes;
        if (sizeBytes < 0) this.#conditions.check();
      },
    });
  }

  #stage(outbox: Outbox, partition: number, timeoutMs: number): Parcel {
    const link = this.#link;
    if (outbox.staged) this.#post(outbox);
    if (this.#open.size === 0) {
      link.busyOutlets.add(this);
      link.channel.hold();
    }
    const parcel = (outbox.staged = new Parcel(this, ++link.lastTicket, partition, timeoutMs));
    link.parcels.set(parcel.ticket, parcel);
    this.#open.set(parcel, outbox);
    this.#used.add(outbox);
    this.#scheduleSend();
    return parcel;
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
    outbox.announce();
    this.#used.delete(outbox);
  }

  // From a promise callback this runs only once no other is waiting, so a loop of awaited calls fills frames.
  #scheduleSend(): void {
    if (!this.#isSendScheduled) timers.nextTick(this.#sendAtEndOfTick.bind(this));
    this.#isSendScheduled = true;
  }

  #post(outbox: Outbox): void {
    const parcel = outbox.staged!;
    outbox.staged = this.#gathering = undefined;
    this.#postedCount++;
    if (parcel.timeoutMs !== UNAWAITED)
      this.#alarm.ringBy((parcel.expiresAtMs = steadyMs() + parcel.timeoutMs));
    const frame = outbox.builder.finish();
    addressFrame(frame, this.#origin, parcel.ticket, parcel.expiresAtMs);
    outbox.post(parcel, frame);
  }

  #expire(): void {
    const nowMs = steadyMs();
    for (const parcel of this.#open.keys()) {
      if (parcel.expiresAtMs > nowMs) this.#alarm.ringBy(parcel.expiresAtMs);
      else if (!parcel.isSent) parcel.abandon(produceTimedOut(this.station.name, false));
      else if (parcel.isLate) parcel.stopWaiting(produceTimedOut(this.station.name, true));
      else {
        parcel.isLate = true;
        this.#alarm.ringBy((parcel.expiresAtMs = nowMs + VERDICT_GRACE_MS));
      }
    }
  }
}
