import type { Sender } from '../../serving/intake.js';
import { Alarm } from '../../support/alarm.js';
import { steadyMs } from '../../support/clock.js';
import { firstIndexWhere } from '../../support/collections.js';
import { produceTimedOut } from '../../support/common-errors.js';
import { asRingstationError, isOutOfDescriptors, RingstationError } from '../../support/errors.js';
import type { Arrival } from './arrival.js';
import type { StationStore } from './station-store.js';
import { storeRows } from './store-rows.js';

/** Stations that wait for each other's room may each go this far above a cap, or as far again as the cap. */
const CYCLE_ROOM_MESSAGES = 10_000;
const CYCLE_ROOM_BYTES = 16 * 1024 * 1024;
const DESCRIPTOR_RETRY_MS = 50;

/** Lets frames into a station as its caps and `whenFull` allow, and keeps those that must wait. */
export class Admission {
  readonly #station: StationStore;
  readonly #alarm = new Alarm(() => this.retry());
  /** In order of arrival. The gate keeps this short. */
  #waiting: Arrival[] = [];
  /** The stations whose sinks found no room here. They keep their frames, and are told of the next change. */
  readonly #heldUp = new Set<StationStore>();

  constructor(station: StationStore) {
    this.#station = station;
  }

  get isHoldingFrames(): boolean {
    return this.#waiting.length > 0;
  }

  /** Whether what the handlers of station `origin` produced through `sender` is waiting here. */
  holdsUp(sender: Sender, origin: number): boolean {
    return this.#waiting.some((arrival) => arrival.sender === sender && arrival.origin === origin);
  }

  offer(arrival: Arrival): void {
    if ((!this.isHoldingFrames || arrival.isLetter) && this.#admitOrRefuse(arrival)) return;
    arrival.leaveRing();
    this.#waiting.push(arrival);
    this.#setFull(true);
  }

  holdUp(source: StationStore): void {
    this.#heldUp.add(source);
  }

  /** Returns false if the remaining rows must wait. If it throws, they are neither stored nor refused. */
  admit(arrival: Arrival): boolean {
    while (arrival.nextRow < arrival.count) {
      const fitting = this.#fittingRows(arrival, false);
      if (fitting > 0) storeRows(this.#station, arrival, arrival.nextRow + fitting);
      else if (!this.#overflow(arrival)) return false;
    }
    return true;
  }

  readonly retry = (): void => {
    // A copy, because a sink that still finds no room enters the set again.
    for (const source of Array.from(this.#heldUp)) {
      this.#heldUp.delete(source);
      if (!source.endedBy) source.pipeline.react();
    }
    if (!this.isHoldingFrames) return;
    const nowMs = steadyMs();
    // Frames of one sender and origin keep their order.
    const blocked: Arrival[] = [];
    this.#waiting = this.#waiting.filter((arrival) => {
      const isBehind = blocked.some(
        ({ sender, origin }) => sender === arrival.sender && origin === arrival.origin,
      );
      if (arrival.expiresAtMs <= nowMs) arrival.refuseRest(produceTimedOut(this.#station.name, false));
      else if (!isBehind && !this.#admitOrRefuse(arrival)) blocked.push(arrival);
      if (arrival.nextRow === arrival.count) return false;
      this.#alarm.ringBy(arrival.expiresAtMs);
      return true;
    });
    if (!this.isHoldingFrames) this.#setFull(false);
  };

  end(reason: RingstationError): void {
    for (const arrival of this.#waiting.splice(0)) arrival.refuseRest(reason);
    this.#setFull(false);
    for (const source of this.#heldUp) source.changed();
  }

  #setFull(isFull: boolean): void {
    const station = this.#station;
    if (isFull) station.services.fullStations.add(station);
    else {
      station.services.fullStations.delete(station);
      this.#alarm.cancel();
    }
    station.intake.setGate(isFull);
    station.changed();
  }

  /** Returns false if the remaining rows must wait. */
  #admitOrRefuse(arrival: Arrival): boolean {
    try {
      return this.admit(arrival);
    } catch (thrown) {
      if (isOutOfDescriptors(thrown) && !arrival.sender.ignoresCaps) {
        this.#alarm.ringWithin(DESCRIPTOR_RETRY_MS);
        return false;
      }
      arrival.refuseRest(asRingstationError(thrown));
    }
    return true;
  }

  #fittingRows(arrival: Arrival, inCycle: boolean): number {
    const { capacity, settings, retention, deduplicator } = this.#station;
    const { nextRow, count, bytes } = arrival;
    const remaining = count - nextRow;
    if (arrival.isLetter || (arrival.sender.ignoresCaps && this.#waits(arrival))) return remaining;
    // The oldest are dropped once these are confirmed. Inputs cannot be, so only they make anyone wait.
    if (settings.whenFull === 'dropOldest' && !arrival.isDelayed)
      return capacity.inputBytes < capacity.maxBytes || inCycle ? remaining : 0;
    const roomInMessages = (): number =>
      arrival.isDelayed
        ? Infinity
        : capacity.roomInMessages() + (inCycle ? Math.max(settings.maxBacklog, CYCLE_ROOM_MESSAGES) : 0);
    const roomInBytes = (): number =>
      capacity.roomInBytes(bytes.length) + (inCycle ? Math.max(capacity.maxBytes, CYCLE_ROOM_BYTES) : 0);
    if (roomInMessages() >= remaining && roomInBytes() >= bytes.length) return remaining;

    retention.apply();
    const roomMessages = roomInMessages();
    const roomBytes = roomInBytes();
    const { frame } = arrival;
    const limitBytes = frame.frameBytesBefore(nextRow) + roomBytes;
    const byBytes = firstIndexWhere(
      remaining,
      (index) => frame.frameBytesBefore(nextRow + index + 1) > limitBytes,
    );
    const fitting = Math.min(roomMessages, byBytes);
    if (fitting > 0) return fitting;
    return capacity.isEmpty || deduplicator.isDuplicate(frame, nextRow) ? 1 : 0;
  }

  /** The output of a handler or a sink is never rejected for want of room: that would fail a healthy message. */
  #waits({ origin, isDelayed }: Arrival): boolean {
    const { whenFull } = this.#station.settings;
    return (
      whenFull === 'wait' ||
      (whenFull === 'dropOldest' && !isDelayed) ||
      (whenFull === 'reject' && origin !== 0)
    );
  }

  /** Deals with at least the next row, which does not fit. Returns false to make it wait instead. */
  #overflow(arrival: Arrival): boolean {
    const station = this.#station;
    if (this.#waits(arrival)) {
      if (!this.#isWaitedForBy(arrival.origin)) return false;
      const fitting = this.#fittingRows(arrival, true);
      if (fitting === 0) throw this.#cycleError();
      storeRows(station, arrival, arrival.nextRow + fitting);
      return true;
    }

    const { whenFull } = station.settings;
    const toRow = station.deduplicator.nextDuplicate(arrival.frame, arrival.nextRow + 1);
    if (whenFull === 'reject') arrival.refuseUpTo(toRow, this.#fullError());
    else if (whenFull !== 'dropNewest' || arrival.isDelayed) this.#drop(arrival, toRow);
    else {
      // Each of these rows would replace the one before it, so only the last is stored.
      this.#drop(arrival, toRow - 1);
      if (station.dropping.dropNewest(arrival.partition, arrival.frame.frameBytesAt(toRow - 1)))
        storeRows(station, arrival, toRow);
      else this.#drop(arrival, toRow);
    }
    return true;
  }

  #drop(arrival: Arrival, toRow: number): void {
    const { sender, ticket, nextRow } = arrival;
    if (toRow === nextRow) return;
    arrival.nextRow = toRow;
    this.#station.dropping.add(toRow - nextRow);
    this.#station.committer.afterCommit(() => sender.stored(ticket, nextRow, toRow, 0));
  }

  /** Whether this station's own handlers wait, directly or through others, for room in the station `handle`. */
  #isWaitedForBy(handle: number): boolean {
    const heldUp = new Set([handle]);
    for (const next of heldUp) {
      if (next === this.#station.handle) return true;
      const admission = this.#station.services.stationWithHandle(next)?.admission;
      if (!admission) continue;
      for (const { origin } of admission.#waiting) heldUp.add(origin);
      for (const source of admission.#heldUp) heldUp.add(source.handle);
    }
    return false;
  }

  #caps(): string {
    const { settings, capacity } = this.#station;
    const caps = { maxBacklog: settings.maxBacklog, maxMemoryBytes: capacity.maxBytes };
    return Object.entries(caps)
      .flatMap(([name, cap]) => (cap === Infinity ? [] : [`${name}: ${cap}`]))
      .join(', ');
  }

  #fullError(): RingstationError {
    return new RingstationError(
      'STATION_FULL',
      `Station "${this.#station.name}" is full (${this.#caps()}). Retry once its consumers have caught up, or raise the cap.`,
    );
  }

  #cycleError(): RingstationError {
    const error = new RingstationError(
      'BACKPRESSURE_CYCLE',
      `Station "${this.#station.name}" is full (${this.#caps()}), and only handlers or sinks that wait for room in it can empty it. ` +
        'Raise the cap, or break the cycle.',
    );
    this.#station.services.reporter.warn({ event: 'cycle', station: this.#station.name }, error.message);
    return error;
  }
}
