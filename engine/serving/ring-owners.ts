import { MAX_OWNER } from '../ring/layout.js';
import { RingstationError } from '../support/errors.js';
import type { Intake, RingOwner, RingOwners } from './intake.js';

const KIB = 1024;

/** Numbers the threads that write to rings. A number is reused once no ring has a record that bears it. */
export class OwnerTable implements RingOwners {
  readonly #stations: () => { intake: Intake }[];
  readonly #owners: RingOwner[] = [];
  #ringCount = 0;

  constructor(stations: () => { intake: Intake }[]) {
    this.#stations = stations;
  }

  owner(id: number): RingOwner {
    return this.#owners[id]!;
  }

  enter(owner: RingOwner): number {
    const isFree = ({ hasEnded }: RingOwner, id: number): boolean =>
      hasEnded && !this.#stations().some(({ intake }) => intake.holdsRecordOf(id));
    const free = this.#owners.findIndex(isFree);
    const id = free >= 0 ? free : this.#owners.length;
    if (id > MAX_OWNER) {
      throw new RingstationError(
        'TOO_MANY_THREADS',
        `${id} threads are connected to this broker, which is its limit. Close some.`,
      );
    }
    this.#owners[id] = owner;
    return id;
  }

  /** A busy ring ends up all resident, so the more there are, the smaller each new one is. */
  nextRingBytes(): number {
    const count = this.#ringCount++;
    return KIB * (count < 8 ? 4096 : count < 64 ? 1024 : 256);
  }

  forgetRings(count: number): void {
    this.#ringCount -= count;
  }
}
