import type { Backend } from '../backend/backend.js';
import type { FunctionDefinition, HopListener, HopOrder } from '../backend/pipeline.js';
import type { Reception } from '../delivery/reception.js';
import type { Pool } from '../pool/pool.js';
import { Alarm, within } from '../support/alarm.js';
import { brokerClosed } from '../support/common-errors.js';
import { ignore } from '../support/deferred.js';
import { messageOf } from '../support/errors.js';
import type { HopJob } from './hop-work.js';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;

/** Keeps each hop on the pool for as long as it has work, which is also how long it keeps the process alive. */
export class HopRunner implements HopListener {
  readonly #backend: Backend;
  readonly #pool: Pool;
  readonly #threads: number;
  readonly #wanted = new Map<string, Reception | Alarm>();
  readonly #stopping = new Set<Reception>();
  #isClosed = false;

  constructor(backend: Backend, pool: Pool, threads: number) {
    this.#backend = backend;
    this.#pool = pool;
    this.#threads = threads;
  }

  wanted(order: HopOrder, retryMs = FIRST_RETRY_MS): void {
    if (this.#isClosed) return;
    const { consumerId, work } = order;
    const fail = (error: unknown): void => {
      if (this.#wanted.get(consumerId) !== reception) return;
      this.resting(consumerId);
      this.#backend.reportHop(consumerId, messageOf(error));
      const retry = (): void => this.wanted(order, Math.min(1.5 * retryMs, LONGEST_RETRY_MS));
      this.#wanted.set(consumerId, new Alarm(retry, { keepsAlive: false }).ringWithin(retryMs));
    };
    // A function that limits its parallelism limits the chain's, because a message takes the whole chain in one go.
    const limits = 'functions' in work ? work.functions.flatMap(({ parallelism }) => parallelism ?? []) : [];
    const reception = this.#pool.run(jobOf(order), limits.length > 0 ? Math.min(...limits) : this.#threads, {
      failed: (error) => this.#backend.reportHop(consumerId, messageOf(error)),
      ended: fail,
    });
    this.#wanted.set(consumerId, reception);
    reception.ready.then(
      () => this.#wanted.get(consumerId) === reception && this.#backend.reportHop(consumerId, undefined),
      fail,
    );
  }

  resting(consumerId: string): void {
    const running = this.#wanted.get(consumerId);
    this.#wanted.delete(consumerId);
    if (running instanceof Alarm) running.cancel();
    else if (running) {
      this.#stopping.add(running);
      void running.stop().then(() => this.#stopping.delete(running));
    }
  }

  /** Rejects if the function's module cannot be loaded on the pool. */
  async prove(stationName: string, definition: FunctionDefinition): Promise<void> {
    const work = { functions: [{ ...definition, from: [], until: undefined }] };
    const reception = this.#pool.run(jobOf({ consumerId: '', stationName, work }), 1, {
      failed: ignore,
      ended: ignore,
    });
    await reception.ready.finally(() => reception.stop());
  }

  /** What is unfinished stays in its station, and is taken up again at the next opening. */
  async close(timeoutMs: number): Promise<void> {
    this.#isClosed = true;
    for (const consumerId of this.#wanted.keys()) this.resting(consumerId);
    await within(timeoutMs, Promise.all(Array.from(this.#stopping, (reception) => reception.stop())));
    for (const reception of this.#stopping) reception.abandon(brokerClosed());
  }
}

function jobOf(order: HopOrder): HopJob {
  const { work } = order;
  return {
    ...order,
    kind: 'hop',
    wantsErrors: undefined,
    label:
      'sink' in work ? `The sink "${work.sink.name}"` : work.functions.map(({ url }) => url).join(' or '),
  };
}
