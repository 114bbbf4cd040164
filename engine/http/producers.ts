import type { Broker, Producer, ProducerOptions } from '../index.js';
import { Alarm, steadyMs } from '../support/time.js';

const MAX_PRODUCERS = 1024;

/** The producers that requests share, so that their messages share frames. One that is forgotten finishes its calls. */
export class Producers {
  readonly #broker: Broker;
  readonly #idleMs: number;
  /** The least recently used first. */
  readonly #kept = new Map<string, { producer: Producer; usedAtMs: number }>();
  readonly #alarm = new Alarm(() => this.#trim(), { keepsAlive: false });

  constructor(broker: Broker, idleMs: number) {
    this.#broker = broker;
    this.#idleMs = idleMs;
  }

  /** Creates a missing station. */
  async get(stationName: string, onInvalid: ProducerOptions['onInvalid'] = 'reject'): Promise<Producer> {
    const key = `${stationName} ${onInvalid}`;
    const kept = this.#kept.get(key)?.producer;
    const producer =
      kept && (await isUsable(kept)) ? kept : await this.#broker.producer({ stationName, onInvalid });
    this.#kept.delete(key);
    this.#kept.set(key, { producer, usedAtMs: steadyMs() });
    this.#trim();
    return producer;
  }

  close(): void {
    this.#kept.clear();
    this.#alarm.cancel();
  }

  #trim(): void {
    for (const [key, { usedAtMs }] of this.#kept) {
      const idleAtMs = usedAtMs + this.#idleMs;
      if (idleAtMs > steadyMs() && this.#kept.size <= MAX_PRODUCERS) return void this.#alarm.ringBy(idleAtMs);
      this.#kept.delete(key);
    }
  }
}

/** An empty batch costs nothing, and fails if the station has been destroyed. */
function isUsable(producer: Producer): Promise<boolean> {
  return producer.produceBatch([]).then(
    () => true,
    () => false,
  );
}
