import { EventEmitter } from 'node:events';
import { setImmediate as realTurn } from 'node:timers/promises';
import { firstIndexWhere } from '../../engine/support/collections.js';

/** Times are sums of powers of two, so that arithmetic on them is exact. */
const TASK_MS = 1 / 64;

/** One process's timers and messages, in virtual time and in an order that depends only on the seed. */
export class EventLoop {
  nowMs;
  #tasks = [];

  constructor(nowMs) {
    this.nowMs = nowMs;
  }

  after(delayMs, run, isImmediate = false) {
    const task = { atMs: this.nowMs + delayMs, run, isImmediate, unref() {} };
    const tasks = this.#tasks;
    tasks.splice(
      firstIndexWhere(tasks.length, (index) => tasks[index].atMs > task.atMs),
      0,
      task,
    );
    return task;
  }

  cancel(task) {
    const index = this.#tasks.indexOf(task);
    if (index >= 0) this.#tasks.splice(index, 1);
  }

  /** Runs tasks, each with all its promises and ticks, until `isDone`. Returns false if there is nothing left to run. */
  async runUntil(isDone) {
    for (await realTurn(); !isDone(); await realTurn()) {
      const task = this.#tasks.shift();
      if (!task) return false;
      this.nowMs = Math.max(this.nowMs, task.atMs) + TASK_MS;
      task.run();
    }
    return true;
  }

  /** Immediates still run, because they reset state that modules keep and that a real crash would wipe. */
  async abandon() {
    await this.runUntil(() => (this.#tasks = this.#tasks.filter((task) => task.isImmediate)).length === 0);
  }
}

/** One end of a line between threads. Messages keep their order, and take a random time. */
class Port extends EventEmitter {
  peer;
  #loop;
  #random;
  #lastArrivalMs = 0;
  #onTheirWay = [];
  #isCut = false;

  constructor(loop, random) {
    super();
    this.#loop = loop;
    this.#random = random;
  }

  postMessage(message, transfer) {
    if (this.#isCut) return;
    this.#onTheirWay.push(structuredClone(message, { transfer }));
    const { nowMs } = this.#loop;
    this.#lastArrivalMs = Math.max(this.#lastArrivalMs, nowMs + this.#random.pick([0, 0, 0, 0.125, 0.5]));
    this.#loop.after(this.#lastArrivalMs - nowMs, () => this.#deliverNext());
  }

  /** This end's thread stops for good. What it has sent arrives at once, before any more of its code can run. */
  freeze() {
    while (this.#onTheirWay.length > 0) this.#deliverNext();
    this.#isCut = this.peer.#isCut = true;
  }

  #deliverNext() {
    if (!this.#isCut && this.#onTheirWay.length > 0) this.peer.emit('message', this.#onTheirWay.shift());
  }

  ref() {}
  unref() {}
  close() {}
  terminate() {}
}

export function portPair(loop, random) {
  const [near, far] = [new Port(loop, random), new Port(loop, random)];
  near.peer = far;
  far.peer = near;
  return [near, far];
}
