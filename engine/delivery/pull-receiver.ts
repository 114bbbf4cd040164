import { Alarm } from '../support/alarm.js';
import { steadyMs } from '../support/clock.js';
import { Deferred, ignore } from '../support/deferred.js';
import type { RingstationError } from '../support/errors.js';
import { Feed, type FeedSource } from './feed.js';
import type { Message } from './message.js';
import type { Reception, ReceptionEvents } from './reception.js';

/** Messages taken ahead of time go back if nobody has asked for any for this long. */
const STOCK_LIFE_MS = 50;

/** Gives out a feed's messages when they are asked for: the base of `fetch` and `for await`. */
export class PullReceiver implements Reception {
  readonly ready: Promise<void>;
  readonly #feed: Feed;
  readonly #maxUnsettled: number;
  readonly #staleAlarm = new Alarm(() => this.#dropStaleStock(), { keepsAlive: false });
  #change: Deferred | undefined;
  /** Callers that had to wait take their turns in order. */
  #line: Promise<unknown> = Promise.resolve();
  #waitingCount = 0;
  #wasAsked = false;
  #isPaused = false;
  #stopped: Promise<void> | undefined;

  constructor(source: FeedSource, maxUnsettled: number, events: Pick<ReceptionEvents, 'ended'>) {
    this.#maxUnsettled = maxUnsettled;
    this.#feed = new Feed(
      source,
      { unit: 1, acksOnReturn: false },
      {
        granted: () => {
          this.#staleAlarm.ringWithin(STOCK_LIFE_MS);
          this.#signal();
        },
        settled: () => this.#signal(),
        ended: (reason) => events.ended(reason),
      },
    );
    this.ready = this.#feed.subscription.ready;
  }

  /** The next message, if that takes no waiting. */
  poll(): Message<unknown> | undefined {
    return this.#waitingCount === 0 ? this.#next() : undefined;
  }

  /** Up to `max` messages, as soon as there is any. Empty after `waitMs`, or once stopped. */
  async take(max: number, waitMs: number, maxBytes = Infinity): Promise<Message<unknown>[]> {
    const ready = this.#waitingCount === 0 && this.#feed.stock() >= max ? this.#takeReady(max, maxBytes) : [];
    if (ready.length > 0) return ready;
    const deadlineMs = steadyMs() + waitMs;
    this.#waitingCount++;
    this.#feed.subscription.keepAlive(true);
    const taken = this.#line.then(() => this.#wait(max, deadlineMs, maxBytes));
    this.#line = taken.catch(ignore);
    return taken.finally(() => this.#feed.subscription.keepAlive(--this.#waitingCount > 0));
  }

  setPaused(paused: boolean): void {
    this.#isPaused = paused;
    if (paused) this.#feed.handBack();
    this.#signal();
  }

  stop(): Promise<void> {
    this.#feed.handBack();
    this.#signal();
    return (this.#stopped ??= this.#feed.subscription.cancel());
  }

  abandon(reason: RingstationError): void {
    void this.stop();
    this.#feed.abandon(reason);
  }

  async #wait(max: number, deadlineMs: number, maxBytes: number): Promise<Message<unknown>[]> {
    const feed = this.#feed;
    await this.ready;
    // The stock may be less than the station has, so a fetch hears from the backend before it gives up or falls short.
    if ((max > 1 || deadlineMs !== Infinity) && !this.#stopped && feed.stock() < max) {
      feed.replenish(max, false, true, maxBytes);
      while (feed.isClaiming && !this.#stopped) await this.#changed();
    }
    const alarm = new Alarm(() => this.#signal());
    for (;;) {
      const messages = this.#takeReady(max, maxBytes);
      if (messages.length > 0 || this.#stopped || steadyMs() >= deadlineMs) {
        alarm.cancel();
        return messages;
      }
      if (this.#isPaused) feed.handBack();
      else if (feed.keptCount < this.#maxUnsettled) feed.replenish(max, false, false, maxBytes);
      alarm.ringBy(deadlineMs);
      await this.#changed();
    }
  }

  #takeReady(max: number, maxBytes: number): Message<unknown>[] {
    const messages: Message<unknown>[] = [];
    for (let message; messages.length < max && maxBytes > 0 && (message = this.#next());) {
      messages.push(message);
      maxBytes -= message.rows.sizeBytes(message.row);
    }
    return messages;
  }

  #next(): Message<unknown> | undefined {
    const feed = this.#feed;
    if (this.#isPaused || feed.keptCount >= this.#maxUnsettled) return undefined;
    this.#wasAsked = true;
    for (let tenure; (tenure = feed.head()); feed.retire(tenure)) {
      const message = tenure.start();
      if (!message) continue;
      message.keep();
      if (tenure.startedCount === 1) {
        feed.replenish(0, false);
        feed.subscription.flush();
      }
      return message;
    }
    return undefined;
  }

  #dropStaleStock(): void {
    if (!this.#wasAsked && this.#waitingCount === 0) this.#feed.handBack();
    else if (this.#feed.hasLeases) this.#staleAlarm.ringWithin(STOCK_LIFE_MS);
    this.#wasAsked = false;
  }

  #changed(): Promise<void> {
    return (this.#change ??= new Deferred()).promise;
  }

  #signal(): void {
    this.#change?.resolve();
    this.#change = undefined;
  }
}
