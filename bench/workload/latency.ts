import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Readings } from '../harness/metrics.js';

export const PACED_RATE = 10_000;
/** These do not count, because they meet a new file and threads that have slept for long. */
export const LEAD_IN_MESSAGES = 1000;

const INTERVAL_US = 1e6 / PACED_RATE;

const nowUs = () => Number(process.hrtime.bigint()) / 1000;

export function recordArrival(arrivalsUs: Float64Array, index: number): void {
  arrivalsUs[index] = nowUs();
}

/** Latencies count from when a message was due, so a sender that is held up hides nothing. */
export class LatencyLog {
  /** In shared memory, for any thread to write. */
  readonly arrivalsUs: Float64Array;
  #startUs = 0;

  constructor(count: number) {
    this.arrivalsUs = new Float64Array(new SharedArrayBuffer(count * Float64Array.BYTES_PER_ELEMENT));
  }

  /** Hands over the messages as they fall due. It spins through the event loop, because timers are too coarse. */
  async pace(send: (from: number, to: number) => void): Promise<void> {
    const count = this.arrivalsUs.length;
    this.#startUs = nowUs();
    for (let sent = 0; sent < count; await nextTurn()) {
      const due = Math.min(count, Math.floor((nowUs() - this.#startUs) / INTERVAL_US) + 1);
      if (due > sent) send(sent, due);
      sent = due;
    }
  }

  /** The same, one message at a time. It also waits for whatever `send` returns. */
  async paceEach(send: (index: number) => unknown): Promise<void> {
    const confirmations: unknown[] = [];
    await this.pace((from, to) => {
      for (let index = from; index < to; index++) confirmations.push(send(index));
    });
    await Promise.all(confirmations);
  }

  percentiles(): Readings {
    const sorted = this.arrivalsUs
      .map((arrivalUs, index) => arrivalUs - this.#startUs - index * INTERVAL_US)
      .subarray(LEAD_IN_MESSAGES)
      .toSorted();
    assert(sorted[0]! > 0, 'A message has no time of arrival');
    const at = (fraction: number) => sorted[Math.ceil(sorted.length * fraction) - 1];
    return { p50Us: at(0.5), p99Us: at(0.99), p999Us: at(0.999) };
  }
}
