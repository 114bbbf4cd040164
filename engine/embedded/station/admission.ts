import { Alarm } from '../../support/alarm.js';
import { steadyMs } from '../../support/clock.js';
import { firstIndexWhere } from '../../support/collections.js';
import { produceTimedOut } from '../../support/common-errors.js';
import { asRingstationError, RingstationError } from '../../support/errors.js';
import type { Arrival, Sender } from './arrival.js';
import type { StationStore } from './station-store.js';
import { storeRows } from './store-rows.js';

/** Stations that wait for each other's room may each go this far above a cap, or as far again as the cap. */
const CYCLE_ROOM_MESSAGES = 10_000;
const CYCLE_ROOM_BYTES = 1024 * 1024;

/** Lets frames into a station as its caps and `whenFull` allow, and keeps those that must wait. */
export class Admission {
  readonly #station: StationStore;
  readonly #alarm = new Alarm(() => this.retry());
  /** In order of arrival. The gate keeps this short. */
  #waiting: Arrival[] = [];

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
    if (!this.isHoldingFrames && this.#admit(arrival)) return;
    arrival.leaveRing();
    this.#waiting.push(arrival);
    this.#setFull(true);
  }

  readonly retry = (): void => {
    if (!this.isHoldingFrames) return;
    const nowMs = steadyMs();
    // Frames of one sender and origin keep their order.
    const blocked: Arrival[] = [];
    this.#waiting = this.#waiting.filter((arrival) => {
      const isBehind = blocked.some(
        ({ sender, origin }) => sender === arrival.sender && origin === arrival.origin,
      );
      if (arrival.expiresAtMs <= nowMs) arrival.refuseRest(produceTimedOut(this.#station.name, false));
      else if (!isBehind && !this.#admit(arrival)) blocked.push(arrival);
      if (arrival.nextRow === arrival.count) return false;
      this.#alarm.ringBy(arrival.expiresAtMs);
      return true;
    });
    if (!this.isHoldingFrames) this.#setFull(false);
  };

  end(reason: RingstationError): void {
    for (const arrival of this.#waiting.splice(0)) arrival.refuseRest(reason);
    this.#setFull(false);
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
  #admit(arrival: Arrival): boolean {
    try {
      while (arrival.nextRow < arrival.count) {
        const fitting = this.#fittingRows(arrival, false);
        if (fitting > 0) storeRows(this.#station, arrival, arrival.nextRow + fitting);
        else if (!this.#overflow(arrival)) return false;
      }
    } catch (thrown) {
      const error = asRingstationError(thrown);
      if (error.code === 'DISK_FULL') this.#station.warn('storage', error.message);
      arrival.refuseRest(error);
    }
    return true;
  }

  #fittingRows(arrival: Arrival, inCycle: boolean): number {
    const { capacity, settings, retention, deduplicator } = this.#station;
    const { nextRow, count, bytes } = arrival;
    const remaining = count - nextRow;
    const dropsLater = settings.whenFull === 'dropOldest' && !arrival.isDelayed;
    if (dropsLater || (arrival.sender.ignoresCaps && this.#waits(arrival))) return remaining;
    const measure = (): [number, number] => [
      arrival.isDelayed
        ? Infinity
        : capacity.roomInMessages() + (inCycle ? Math.max(settings.maxBacklog, CYCLE_ROOM_MESSAGES) : 0),
      capacity.roomInBytes(bytes.length) + (inCycle ? Math.max(capacity.maxBytes, CYCLE_ROOM_BYTES) : 0),
    ];
    let [roomMessages, roomBytes] = measure();
    if (roomMessages >= remaining && roomBytes >= bytes.length) return remaining;

    retention.apply();
    [roomMessages, roomBytes] = measure();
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

  /** A handler's output is never rejected for want of room: that would fail a healthy message. */
  #waits({ origin }: Arrival): boolean {
    const { whenFull } = this.#station.settings;
    return whenFull === 'wait' || (whenFull === 'reject' && origin !== 0);
  }

  /** Deals with at least the next row, which does not fit. Returns false to make it wait instead. */
  #overflow(arrival: Arrival): boolean {
    const station = this.#station;
    if (this.#waits(arrival)) {
      if (!this.#isWaitedForBy(arrival.origin)) return false;
      const fitting = this.#fittingRows(arrival, true);
      if (fitting === 0) throw this.#cycleError();
      storeRows(station, arrival, arrival.nextRow + fitting);
    } else if (station.settings.whenFull === 'reject') throw this.#fullError();
    else if (station.settings.whenFull !== 'dropNewest' || arrival.isDelayed)
      this.#drop(arrival, arrival.count);
    else {
      // Each of these rows would replace the one before it, so only the last is stored.
      let last = arrival.count - 1;
      while (last > arrival.nextRow && station.deduplicator.isDuplicate(arrival.frame, last)) last--;
      this.#drop(arrival, last);
      if (station.capacity.dropNewest(arrival.partition)) storeRows(station, arrival, last + 1);
      else this.#drop(arrival, last + 1);
    }
    return true;
  }

  #drop(arrival: Arrival, toRow: number): void {
    const { sender, ticket, nextRow } = arrival;
    if (toRow === nextRow) return;
    arrival.nextRow = toRow;
    this.#station.capacity.countDropped(toRow - nextRow);
    this.#station.committer.afterCommit(() => sender.stored(ticket, nextRow, toRow, 0));
  }

  /** Whether this station's own handlers wait, directly or through others, for room in the station `handle`. */
  #isWaitedForBy(handle: number): boolean {
    const heldUp = new Set([handle]);
    for (const next of heldUp) {
      if (next === this.#station.handle) return true;
      const admission = this.#station.services.stationWithHandle(next)?.admission;
      if (admission) for (const { origin } of admission.#waiting) heldUp.add(origin);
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
      `Station "${this.#station.name}" is full (${this.#caps()}), and only handlers that wait for room in it can empty it. ` +
        'Raise the cap, or break the cycle.',
    );
    this.#station.warn('cycle', error.message);
    return error;
  }
}
