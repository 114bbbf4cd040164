import type { Broker, Consumer, ConsumerOptions } from '../index.js';
import { Alarm } from '../support/alarm.js';
import { tooBusy } from './failures.js';
import type { GatewaySettings } from './options.js';

/** A consumer, and what keeps it. */
export interface Seat {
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
  readonly #onEnded: (seat: Seat) => void;
  readonly #seats = new Set<Seat>();
  #openingCount = 0;

  /** `onEnded` tells of a consumer whose group, station or broker has gone. */
  constructor(broker: Broker, settings: GatewaySettings, onEnded: (seat: Seat) => void) {
    this.#onEnded = onEnded;
    this.#broker = broker;
    this.#settings = settings;
  }

  async borrow(options: ConsumerOptions): Promise<Seat> {
    const key = JSON.stringify(options);
    for (const seat of this.#seats) {
      if (seat.key !== key || seat.isPolling || seat.isSpent) continue;
      seat.isPolling = true;
      seat.idleAlarm.cancel();
      return seat;
    }
    const group = `${options.stationName} ${options.consumerGroup ?? options.consumerName}`;
    await this.#makeRoom(group);
    return this.#open(options, key, group);
  }

  giveBack(seat: Seat): void {
    seat.isPolling = false;
    this.review(seat);
  }

  /** Makes a waiting fetch return with nothing. */
  interrupt(seat: Seat): void {
    seat.isSpent = true;
    void seat.consumer.stop();
  }

  interruptAll(): void {
    for (const seat of this.#seats) if (seat.isPolling) this.interrupt(seat);
  }

  /** Call when something no longer keeps the seat. */
  review(seat: Seat): void {
    if (!isIdle(seat) || !this.#seats.has(seat)) return;
    if (seat.isSpent) void this.#release(seat);
    else seat.idleAlarm.ringWithin(this.#settings.idleMs);
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.#seats, (seat) => this.#release(seat)));
  }

  /** An idle consumer with other options would otherwise hold its group to them. */
  async #makeRoom(group: string): Promise<void> {
    const idle = [...this.#seats].filter(isIdle);
    const rivals = idle.filter((seat) => seat.group === group);
    const leaving = rivals.length === 0 && this.#isFull() ? idle.slice(0, 1) : rivals;
    await Promise.all(leaving.map((seat) => this.#release(seat)));
  }

  async #open(options: ConsumerOptions, key: string, group: string): Promise<Seat> {
    if (this.#isFull())
      throw tooBusy(`${this.#settings.maxConsumers} consumers are waiting or hold messages`, 'maxConsumers');
    this.#openingCount++;
    try {
      const consumer = await this.#broker.consumer(options);
      const idleAlarm = new Alarm(() => void this.#release(seat), { keepsAlive: false });
      const seat: Seat = { consumer, key, group, idleAlarm, isPolling: true, holds: 0, isSpent: false };
      const spend = (): void => {
        if (seat.isSpent) return;
        seat.isSpent = true;
        this.#onEnded(seat);
        this.review(seat);
      };
      consumer.done.then(spend, spend);
      this.#seats.add(seat);
      return seat;
    } finally {
      this.#openingCount--;
    }
  }

  #isFull(): boolean {
    return this.#seats.size + this.#openingCount >= this.#settings.maxConsumers;
  }

  async #release(seat: Seat): Promise<void> {
    this.#seats.delete(seat);
    seat.isSpent = true;
    seat.idleAlarm.cancel();
    await seat.consumer.destroy();
    await seat.consumer.stop();
  }
}

const isIdle = ({ isPolling, holds }: Seat): boolean => !isPolling && holds === 0;
