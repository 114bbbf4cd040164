import { flagsOf, IS_STAND_IN, ticketOf } from '../../frame/envelope.js';
import { NOT_IN_RING } from '../../log/span.js';
import { RingDrainer } from '../../ring/drainer.js';
import { RingLayout } from '../../ring/layout.js';
import { sumOf } from '../../support/collections.js';
import { Conditions } from '../../support/promises.js';
import type { StationState } from '../station-state.js';
import type { OwnerTable, Sender } from './ring-owners.js';

/** The frame, if it is in a ring, is valid only during the call. */
export type FrameTaker = (sender: Sender, partition: number, frame: Buffer, ringPosition: number) => void;

/** After this much from one ring, the serving thread turns to its other work. */
const TURN_BYTES = 1024 * 1024;

/** Drains a station's rings, which exist from the time that a thread first opens the station. */
export class Intake {
  readonly #station: StationState;
  readonly #offer: FrameTaker;
  readonly #room = new Conditions();
  #owners: OwnerTable | undefined;
  #rings: SharedArrayBuffer[] = [];
  #drainers: RingDrainer[] = [];
  #isGated = false;

  constructor(station: StationState, offer: FrameTaker) {
    this.#offer = offer;
    this.#station = station;
  }

  get ringCount(): number {
    return this.#rings.length;
  }

  /** The allocator may have made all of a ring resident, however little of it was written. */
  get sizeBytes(): number {
    return sumOf(this.#rings, ({ byteLength }) => byteLength);
  }

  get isEmpty(): boolean {
    return this.#drainers.every((drainer) => !drainer.peek());
  }

  rings(owners: OwnerTable): SharedArrayBuffer[] {
    this.#owners = owners;
    while (this.#rings.length < this.#station.settings.partitionsNumber) {
      const ring = RingLayout.allocate(owners.nextRingBytes());
      this.#rings.push(ring);
      this.#drainers.push(new RingDrainer(ring));
      this.#drainers.at(-1)!.setGate(this.#isGated);
    }
    return this.#rings;
  }

  holdsRecordOf(owner: number): boolean {
    return this.#drainers.some((drainer) => drainer.holdsRecordOf(owner));
  }

  /** Resolves when it is worth trying the ring again. */
  room(partition: number, ignoresGate: () => boolean): Promise<void> {
    const drainer = this.#drainers[partition - 1]!;
    let hasRoom = drainer.blockedBy === undefined && !drainer.peek();
    const { released } = drainer;
    return this.#room.until(() => {
      if (this.#station.endedBy) throw this.#station.endedBy;
      hasRoom ||= drainer.released !== released;
      return hasRoom && (!this.#isGated || ignoresGate());
    });
  }

  setGate(closed: boolean): void {
    if (this.#isGated === closed) return;
    this.#isGated = closed;
    for (const drainer of this.#drainers) drainer.setGate(closed);
    this.#room.check();
  }

  /** Takes everything that is committed now, which is at most a ring's worth from each. */
  drainAll(): void {
    this.#rings.forEach((ring, index) => this.drain(index + 1, ring.byteLength));
    this.#room.check();
  }

  drain(partition: number, turnBytes = TURN_BYTES): void {
    if (this.#station.endedBy) return;

    const drainer = this.#drainers[partition - 1]!;
    const turnEnd = drainer.released + turnBytes;
    while (this.#takeRecord(drainer, partition)) {
      if (drainer.released < turnEnd) continue;
      setImmediate(() => this.drain(partition));
      break;
    }
    this.#room.check();
  }

  /** Returns false when something else will start the next drain. */
  #takeRecord(drainer: RingDrainer, partition: number): boolean {
    const record = drainer.peek();
    if (!record) {
      const { blockedBy } = drainer;
      if (blockedBy === undefined || !this.#owners!.owner(blockedBy).hasEnded) return !drainer.sleep();
      // The thread ended in the middle of this frame, which nobody was told is stored.
      drainer.release();
      return true;
    }

    const owner = this.#owners!.owner(record.owner);
    if (flagsOf(record.bytes) & IS_STAND_IN) {
      const ticket = ticketOf(record.bytes);
      const frame = owner.largeFrames.get(ticket);
      if (!frame && !owner.hasEnded) return false;
      owner.largeFrames.delete(ticket);
      if (frame) this.#offer(owner, partition, frame, NOT_IN_RING);
    } else this.#offer(owner, partition, record.bytes, record.position);
    drainer.release();
    return true;
  }
}
