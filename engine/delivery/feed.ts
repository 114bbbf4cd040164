import type { StationBackend } from '../backend/backend.js';
import type { Lease, Subscription, SubscriptionTerms } from '../backend/receiving.js';
import { sumOf } from '../support/collections.js';
import type { RingstationError } from '../support/errors.js';
import type { Decode } from './message.js';
import { Tenure, type TenureOwner } from './tenure.js';

export interface FeedSource {
  station: StationBackend;
  consumerId: string;
  decode: Decode;
  /** Off with `pullIntervalMs`, whose spacing a stock of messages would undo. */
  prefetches: boolean;
  isQuarantine?: boolean;
}

export interface FeedListener {
  granted(): void;
  /** A message that user code held between ticks is settled. */
  settled(): void;
  ended(reason: RingstationError): void;
}

/** A run is this much handler time: long enough to make a lease's cost small. The backend takes back what is hoarded. */
const RUN_MS = 10;
const MAX_RUN = 16_384;

/** Keeps a receiver supplied with leases, asking ahead as far as the receiver's pace warrants. */
export class Feed implements TenureOwner {
  readonly subscription: Subscription;
  readonly decode: Decode;
  keptCount = 0;
  /** How many messages the receiver gets through in a run. 0 for slow handlers. */
  runLength = 0;
  isClaiming = false;
  readonly #listener: FeedListener;
  readonly #unit: number;
  readonly #prefetches: boolean;
  readonly #open = new Map<Lease, Tenure>();
  /** The tenures that may have messages left to start, oldest first. */
  #queue: Tenure[] = [];
  /** A claim made only ahead of time is renewed once there is a real need, which the backend treats as urgent. */
  #claimedNeed = 0;

  constructor(
    { station, consumerId, decode, prefetches, isQuarantine = false }: FeedSource,
    { unit, acksOnReturn }: Pick<SubscriptionTerms, 'unit' | 'acksOnReturn'>,
    listener: FeedListener,
  ) {
    this.decode = decode;
    this.#listener = listener;
    this.#unit = unit;
    this.#prefetches = prefetches;
    this.subscription = station.subscribe({
      consumerId,
      unit,
      acksOnReturn,
      isQuarantine,
      granted: (leases, answersLastClaim) => {
        if (answersLastClaim) this.isClaiming = false;
        for (const lease of leases) {
          const tenure = new Tenure(this, lease);
          this.#open.set(lease, tenure);
          this.#queue.push(tenure);
        }
        listener.granted();
      },
      overdue: (lease, indexes) => this.#open.get(lease)?.expire(indexes),
      ended: (reason) => listener.ended(reason),
    });
  }

  get hasLeases(): boolean {
    return this.#queue.length > 0;
  }

  /** The oldest tenure that may start a message now. */
  head(): Tenure | undefined {
    for (const tenure of this.#queue) if (!tenure.isHeldUp) return tenure;
    return undefined;
  }

  /** Call when a tenure has had nothing to start. */
  retire(tenure: Tenure): void {
    this.#queue = this.#queue.filter((other) => other !== tenure);
    tenure.retire();
  }

  /** How many messages could be started without waiting for anything. */
  stock(): number {
    for (const tenure of this.#queue) if (tenure.lease.unstarted === 0) this.retire(tenure);
    return sumOf(this.#queue, (tenure) => (tenure.isHeldUp ? 0 : tenure.lease.unstarted));
  }

  /** Claims more if the stock is short of `wanted` plus a run. An `immediate` claim is answered even with nothing. */
  replenish(wanted: number, serial: boolean, immediate = false, maxBytes = Infinity): void {
    const stock = this.stock();
    const need = Math.max(0, wanted - stock);
    if (this.isClaiming && !immediate && (need === 0 || this.#claimedNeed > 0)) return;
    // Asking ahead while a lease is held up would only pile up more leases behind it.
    const ahead =
      stock <= this.runLength && !this.#queue.some((tenure) => tenure.isHeldUp) ? this.runLength : 0;
    if (need + ahead === 0) return;
    this.isClaiming = true;
    this.#claimedNeed = need;
    const max = Math.ceil(Math.max(need, ahead) / this.#unit) * this.#unit;
    this.subscription.claim({ max, need, serial, immediate, maxBytes });
  }

  /** Hands back everything that has not been started. */
  handBack(): void {
    for (const tenure of this.#queue.splice(0)) tenure.retire();
  }

  abandon(reason: RingstationError): void {
    this.#queue = [];
    for (const tenure of this.#open.values()) tenure.abandon(reason);
  }

  keptSettled(): void {
    this.#listener.settled();
  }

  closed({ lease, startedCount, handlingMs }: Tenure): void {
    this.#open.delete(lease);
    if (startedCount === 0 || !this.#prefetches) return;
    const paced = (startedCount * RUN_MS) / handlingMs;
    this.runLength = Math.floor(Math.min(paced, Math.max(4 * startedCount, 0.75 * this.runLength), MAX_RUN));
  }
}
