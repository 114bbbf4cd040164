import type { Claim, Subscription, SubscriptionOptions } from '../../backend/receiving.js';
import type { Frame } from '../../frame/frame.js';
import { ignore } from '../../support/deferred.js';
import { toWire } from '../../support/wire-error.js';
import type { LeaseTerms } from '../lease-terms.js';
import { CardLease } from './lease.js';
import type { Link } from './link.js';
import { readSpan } from './span-reader.js';
import type { StationLink } from './station-link.js';

let lastMemberId = 0;

export class MemberSubscription implements Subscription {
  readonly ready: Promise<void>;
  readonly options: SubscriptionOptions;
  readonly #id = ++lastMemberId;
  readonly #link: Link;
  readonly #station: StationLink;
  #lastClaimId = 0;
  #isKeepingAlive = false;

  constructor(link: Link, station: StationLink, options: SubscriptionOptions) {
    this.#link = link;
    this.#station = station;
    this.options = options;
    link.subscriptions.set(this.#id, this);
    const { consumerId, unit, acksOnReturn, isQuarantine } = options;
    this.ready = link.channel.ask('subscribe', this.#id, { consumerId, unit, acksOnReturn, isQuarantine });
  }

  claim({ max, need, serial, immediate, maxBytes }: Claim): void {
    this.#link.channel.tell('claim', this.#id, ++this.#lastClaimId, max, need, serial, immediate, maxBytes);
  }

  flush(): void {
    this.#link.channel.flush();
  }

  keepAlive(alive: boolean): void {
    if (alive === this.#isKeepingAlive) return;
    this.#isKeepingAlive = alive;
    if (alive) this.#link.channel.hold();
    else this.#link.channel.release();
  }

  async cancel(): Promise<void> {
    this.#link.subscriptions.delete(this.#id);
    await this.#link.channel.ask('unsubscribe', this.#id).catch(ignore);
  }

  receive(claimId: number, granted: LeaseTerms[]): void {
    this.options.granted(
      granted.map((terms) => this.#load(terms)).filter((lease) => lease !== undefined),
      claimId === this.#lastClaimId,
    );
  }

  /** Messages before a span that cannot be read are still delivered; the next lease meets that span first. */
  #load(terms: LeaseTerms): CardLease | undefined {
    const frames: Frame[] = [];
    try {
      for (const span of terms.spans) frames.push(...readSpan(span, this.#station.readerOf(terms.partition)));
    } catch (error) {
      if (frames.length === 0) {
        this.#link.channel.tell('unreadable', terms.id, toWire(error));
        return undefined;
      }
    }
    const lease = new CardLease(this.#link, terms, frames);
    this.#link.leases.set(terms.id, (indexes) => this.options.overdue(lease, indexes));
    return lease;
  }
}
