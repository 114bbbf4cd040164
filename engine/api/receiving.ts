import type { GroupBackend } from '../backend/backend.js';
import type { Reception } from '../delivery/reception.js';
import { Deferred, ignore } from '../support/deferred.js';
import { asRingstationError, RingstationError } from '../support/errors.js';

export type Way = 'consume()' | 'consumeBatch()' | "on('message')" | 'for await' | 'fetch()';

interface Pausable extends Reception {
  setPaused?(paused: boolean): void;
}

/** The life of one consumer: which way it receives now, and how that starts, stops and ends. */
export class Receiving {
  way: Way | undefined;
  current: Pausable | undefined;
  endedBy: RingstationError | undefined;
  #done = observed(new Deferred());
  #isDone = false;
  #isPaused = false;
  #stopping: Promise<unknown> = Promise.resolve();
  /** Stopped receptions, whose messages user code may still hold. */
  readonly #former = new Set<WeakRef<Reception>>();
  readonly #group: GroupBackend;

  constructor(group: GroupBackend) {
    this.#group = group;
  }

  get done(): Promise<void> {
    return this.#done.promise;
  }

  /** Fetching gives way to any other way of receiving. */
  begin<Kind extends Pausable>(way: Way, create: () => Kind): Kind {
    if (this.endedBy) throw this.endedBy;
    if (this.way === 'fetch()') this.#retire();
    if (this.way) {
      throw new RingstationError(
        'CONSUMER_BUSY',
        `The consumer receives through ${this.way}, so ${way} must wait for stop(). Or create a second consumer.`,
      );
    }
    if (this.#isDone) this.#done = observed(new Deferred());
    this.#isDone = false;
    const reception = create();
    this.way = way;
    this.current = reception;
    reception.setPaused?.(this.#isPaused);
    this.#group.setActivity(way === 'fetch()' ? 'attached' : 'running');
    return reception;
  }

  /** Resolves once no handler of an earlier reception is running. */
  get quiet(): Promise<unknown> {
    return this.#stopping;
  }

  async setPaused(paused: boolean): Promise<void> {
    if (this.endedBy) throw this.endedBy;
    this.#isPaused = paused;
    this.current?.setPaused?.(paused);
    await this.#group.setPaused(paused);
  }

  /** With a `cause`, `done` rejects. */
  async stop(cause?: unknown): Promise<void> {
    const done = this.#done;
    this.#isDone = true;
    this.#retire();
    this.#group.setActivity('stopped');
    if (cause !== undefined) done.reject(asRingstationError(cause));
    await this.#stopping;
    done.resolve();
  }

  abandon(reason: RingstationError): void {
    this.#retire();
    for (const reception of this.#former) reception.deref()?.abandon(reason);
    this.#former.clear();
  }

  #retire(): void {
    const reception = this.current;
    if (!reception) return;
    this.way = this.current = undefined;

    for (const former of this.#former) if (!former.deref()) this.#former.delete(former);
    this.#former.add(new WeakRef(reception));
    // The callback keeps the reception from being collected while its handlers run.
    this.#stopping = Promise.all([this.#stopping, reception.stop()]).then(() => new WeakRef(reception));
  }
}

/** A rejection that nobody looks at must not crash the process. */
function observed(deferred: Deferred): Deferred {
  deferred.promise.catch(ignore);
  return deferred;
}
