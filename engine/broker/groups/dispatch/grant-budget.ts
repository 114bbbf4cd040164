import type { Claim } from '../../../protocol/leases.js';
import type { LeasePlan, PlanLimits } from '../leases/lease-plan.js';

const GRANT_BYTES = 1024 * 1024;

/** How much more may go into the answer to one claim. Bytes end it only at a whole batch. */
export class GrantBudget {
  count = 0;
  readonly #max: number;
  readonly #unit: number;
  readonly #need: number;
  readonly #least: number;
  readonly #maxBytes: number;
  #sizeBytes = 0;

  constructor({ need, immediate, maxBytes }: Claim, unit: number, max: number) {
    const isSized = maxBytes !== Infinity;
    this.#max = max;
    this.#unit = unit;
    this.#need = need;
    this.#least = immediate && !isSized ? need : unit;
    this.#maxBytes = isSized ? maxBytes : GRANT_BYTES;
  }

  get leftCount(): number {
    const isFull =
      this.#sizeBytes >= this.#maxBytes && this.count >= this.#least && this.count % this.#unit === 0;
    return isFull ? 0 : this.#max - this.count;
  }

  limitsFor(maxMsgDeliveries: number): PlanLimits {
    const { count } = this;
    return {
      maxBytes: Math.max(1, this.#maxBytes - this.#sizeBytes),
      keep: (fitting) =>
        Math.max(this.#least, count + fitting - ((count + fitting) % this.#unit), count + 1) - count,
      need: Math.max(0, this.#need - count),
      maxMsgDeliveries,
    };
  }

  spend({ run, sizeBytes }: LeasePlan): void {
    this.count += run.count;
    this.#sizeBytes += sizeBytes;
  }
}
