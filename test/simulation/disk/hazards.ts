import { systemError } from '../../log/faulty-disk.ts';

export const FAULTS = ['short write', 'ENOSPC', 'EIO', 'failed fsync', 'EMFILE'];

const FATE_MIXES = [
  ['kept'],
  ['dropped'],
  ['kept', 'dropped'],
  ['kept', 'kept', 'kept', 'dropped'],
  ['kept', 'zeroed'],
  ['kept', 'kept', 'garbled'],
  ['kept', 'dropped', 'zeroed', 'garbled'],
];
const SHORTAGES_MS = [0.125, 2, 60, 300, 300, 2500];
const NEEDS_ROOM = new Set(['create', 'mkdir']);

/** Decides, call by call, what goes wrong in one process, and when that process is cut off. */
export class Hazards {
  isCut = false;
  /** The codes of the errors that calls have met. */
  errors = new Set();
  /** The one fault that lasts until the broker is reopened. */
  hasFailedSync = false;
  /** Until then, the process has no descriptors to spare. */
  shortageEndsAtMs = -Infinity;
  /** Low at first, because an opening makes many calls, and most schedules should get past it. */
  shortageChance = 0.004;
  #random;
  #trace;
  #faults;
  #fates;
  #callsLeft;
  #isFull = false;

  constructor(random, trace, { faults, cutAfterCalls, fates }) {
    this.#random = random;
    this.#trace = trace;
    this.#faults = faults;
    this.#fates = fates;
    this.#callsLeft = cutAfterCalls;
    // The writer syncs on its own thread only while the disk is fast.
    this.syncMs = random.pick([1 / 16, 1 / 16, 4]);
  }

  get hasFailed() {
    return this.errors.size > 0;
  }

  /** No new fault strikes from now on. */
  relent() {
    this.#faults = [];
    this.#isFull = false;
  }

  /** A call that needs a new descriptor. */
  open(syscall, path, nowMs) {
    if (nowMs >= this.shortageEndsAtMs && this.#strikes('EMFILE', this.shortageChance))
      this.shortageEndsAtMs = nowMs + this.#random.pick(SHORTAGES_MS);
    if (nowMs < this.shortageEndsAtMs) throw this.#error('EMFILE', syscall, path);
  }

  backgroundSyncMs() {
    return this.#random.pick([0.25, 0.5, 1, 2, 8, 64]);
  }

  /** Gives a chooser of what becomes of each unsynced sector and directory entry. */
  fates() {
    const mix = this.#fates ?? this.#random.pick(FATE_MIXES);
    return () => this.#trace.fate(this.#random.pick(mix));
  }

  /** A call that changes nothing. A cut here would leave the same disk as one at the next change. */
  look(syscall, path) {
    if (this.#strikes('EIO', 0.004)) throw this.#error('EIO', syscall, path);
  }

  change(syscall, path, ...numbers) {
    this.#count(syscall, path, numbers);
    if (this.isCut || this.#strikes('EIO', 0.015)) throw this.#error('EIO', syscall, path);
    if (this.#isFull && NEEDS_ROOM.has(syscall)) throw this.#error('ENOSPC', syscall, path);
  }

  /** Returns how many of the bytes are written. */
  write(path, position, length, fileBytes) {
    this.change('write', path, position, length);
    const isFilling = !this.#isFull && this.#strikes('ENOSPC', 0.06);
    if (this.#isFull && position >= fileBytes) throw this.#error('ENOSPC', 'write', path);
    if (this.#isFull) return Math.min(length, fileBytes - position);
    this.#isFull = isFilling;
    return isFilling || this.#strikes('short write', 0.3) ? this.#random.between(1, length) : length;
  }

  /** Returns the error, if the sync fails. */
  sync(path) {
    this.#count('sync', path, []);
    if (this.isCut) throw systemError('EIO', 'fsync');
    if (!this.#strikes('failed fsync', 0.03)) return null;
    this.hasFailedSync = true;
    return this.#error('EIO', 'fsync', path);
  }

  #count(syscall, path, numbers) {
    if (this.isCut) return;
    this.isCut = this.#callsLeft-- === 0;
    this.#trace.call(this.isCut ? `cut before ${syscall}` : syscall, path, numbers);
    if (this.#isFull && this.#random.chance(0.1)) this.#isFull = false;
  }

  #strikes(fault, probability) {
    const strikes = !this.isCut && this.#faults.includes(fault) && this.#random.chance(probability);
    if (strikes) this.#trace.event(fault);
    return strikes;
  }

  #error(code, syscall, path) {
    this.errors.add(code);
    this.#trace.note(`  ${code}: ${syscall} ${path}`);
    return systemError(code, `${syscall} ${path}`);
  }
}
