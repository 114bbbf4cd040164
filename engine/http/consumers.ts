import type { Broker, Consumer, ConsumerOptions } from '../index.js';
import { Alarm } from '../support/time.js';
import { tooBusy } from './failures.js';
import type { GatewaySettings } from './options.js';

/** A consumer, and what keeps it. */
export interface Poller {
  readonly consumer: Consumer;
  readonly key: string;
  readonly group: string;
  readonly idleAlarm: Alarm;
  isPolling: boolean;
  /** Replies with unsettled messages. */
  holds: number;
  /** It has stopped or failed, and serves no more polls. */
  isSpent: boolean;
}

/**
 * Lends each poll a consumer of its own. The fetches of one consumer take turns, and can be interrupted only
 * together, so a shared one would make a poll wait for that of another client.
 */
export class Consumers {
  readonly #broker: Broker;
  readonly #settings: GatewaySettings;
  readonly #onEnded: (poller: Poller) => void;
  readonly #pollers = new Set<Poller>();
  #openingCount = 0;

  /** `onEnded` tells of a consumer whose group, station or broker has gone. */
  constructor(broker: Broker, settings: GatewaySettings, onEnded: (poller: Poller) => void) {
    this.#onEnded = onEnded;
    this.#broker = broker;
    this.#settings = settings;
  }

  async borrow(options: ConsumerOptions): Promise<Poller> {
    const key = JSON.stringify(options);
    for (const poller of this.#pollers) {
      if (poller.key !== key || poller.isPolling || poller.isSpent) continue;
      poller.isPolling = true;
      poller.idleAlarm.cancel();
      return poller;
    }
    const group = `${options.stationName} ${options.consumerGroup ?? options.consumerName}`;
    await this.#makeRoom(group);
    return this.#open(options, key, group);
  }

  giveBack(poller: Poller): void {
    poller.isPolling = false;
    this.review(poller);
  }

  /** Makes a waiting fetch return with nothing. */
  interrupt(poller: Poller): void {
    poller.isSpent = true;
    void poller.consumer.stop();
  }

  interruptAll(): void {
    for (const poller of this.#pollers) if (poller.isPolling) this.interrupt(poller);
  }

  /** Call when something no longer keeps the poller. */
  review(poller: Poller): void {
    if (!isIdle(poller) || !this.#pollers.has(poller)) return;
    if (poller.isSpent) void this.#release(poller);
    else poller.idleAlarm.ringWithin(this.#settings.idleMs);
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.#pollers, (poller) => this.#release(poller)));
  }

  /** An idle consumer with other options would otherwise hold its group to them. */
  async #makeRoom(group: string): Promise<void> {
    const idle = [...this.#pollers].filter(isIdle);
    const rivals = idle.filter((poller) => poller.group === group);
    const leaving = rivals.length === 0 && this.#isFull() ? idle.slice(0, 1) : rivals;
    await Promise.all(leaving.map((poller) => this.#release(poller)));
  }

  async #open(options: ConsumerOptions, key: string, group: string): Promise<Poller> {
    if (this.#isFull())
      throw tooBusy(`${this.#settings.maxConsumers} consumers are waiting or hold messages`, 'maxConsumers');
    this.#openingCount++;
    try {
      const consumer = await this.#broker.consumer(options);
      const idleAlarm = new Alarm(() => void this.#release(poller), { keepsAlive: false });
      const poller: Poller = { consumer, key, group, idleAlarm, isPolling: true, holds: 0, isSpent: false };
      const spend = (): void => {
        if (poller.isSpent) return;
        poller.isSpent = true;
        this.#onEnded(poller);
        this.review(poller);
      };
      consumer.done.then(spend, spend);
      this.#pollers.add(poller);
      return poller;
    } finally {
      this.#openingCount--;
    }
  }

  #isFull(): boolean {
    return this.#pollers.size + this.#openingCount >= this.#settings.maxConsumers;
  }

  async #release(poller: Poller): Promise<void> {
    this.#pollers.delete(poller);
    poller.isSpent = true;
    poller.idleAlarm.cancel();
    await poller.consumer.destroy();
    await poller.consumer.stop();
  }
}

const isIdle = ({ isPolling, holds }: Poller): boolean => !isPolling && holds === 0;
