import type { Client } from '../client/client.js';
import type { Produce } from '../client/consume/context.js';
import { PushReceiver } from '../client/consume/push-receiver.js';
import type { ReceiverEvents } from '../client/consume/receiver.js';
import type { ClientStation } from '../client/station.js';
import type { Decode, Deserialize } from '../protocol/rows.js';
import { loadError, stationDestroyed } from '../support/common-errors.js';
import { messageOf, type RingstationError } from '../support/errors.js';
import type { HandlerJob, Work } from './protocol.js';
import { UserModule, type UserFunction } from './user-module.js';

/** What the jobs on one pool thread share. */
export interface HandlerServices {
  client: Client;
  hasHandled: Int32Array;
  decoder(deserialize: Deserialize<unknown> | undefined): Decode;
  /** Makes the `context.produce` of the handlers of one station. */
  producerFor(origin: ClientStation): Produce;
}

/** One consumer's handler on one pool thread, from `setup` to `teardown`. */
export class HandlerWork implements Work {
  readonly #job: HandlerJob;
  readonly #services: HandlerServices;
  readonly #events: ReceiverEvents;
  readonly #station: ClientStation;
  readonly #module: UserModule;
  readonly #handler: UserFunction;
  #state: unknown;
  #receiver: PushReceiver | undefined;

  private constructor(
    job: HandlerJob,
    services: HandlerServices,
    events: ReceiverEvents,
    station: ClientStation,
    module: UserModule,
  ) {
    this.#job = job;
    this.#services = services;
    this.#events = events;
    this.#station = station;
    this.#module = module;
    this.#handler = module.main(job.exportName);
  }

  static async load(
    job: HandlerJob,
    services: HandlerServices,
    events: ReceiverEvents,
  ): Promise<HandlerWork> {
    const [station, module] = await Promise.all([
      services.client.findStation(job.stationName),
      UserModule.load(job.url),
    ]);
    if (!station) throw stationDestroyed(job.stationName);
    const work = new HandlerWork(job, services, events, station, module);
    if (job.needsDeserialize && !module.optional('deserialize')) {
      throw loadError(
        `The consumer's deserialize function cannot be sent to the pool. Export it from ${job.url} as "deserialize".`,
      );
    }
    try {
      work.#state = await module.optional('setup')?.(job.inputs);
    } catch (cause) {
      throw loadError(`The setup of ${job.url} failed: ${messageOf(cause)}`, cause);
    }
    return work;
  }

  start(concurrency: number): Promise<void> {
    const { consumerId, prefetches, batchSize, inputs, isQuarantine } = this.#job;
    const services = this.#services;
    this.#receiver = new PushReceiver(
      {
        client: services.client,
        station: this.#station,
        consumerId,
        prefetches,
        isQuarantine,
        decode: services.decoder(this.#module.optional('deserialize')),
      },
      {
        handler: this.#handler,
        batchSize,
        concurrency,
        acksOnReturn: true,
        inputs,
        state: this.#state,
        produce: services.producerFor(this.#station),
        hasHandled: services.hasHandled,
        // A thread that leaves the broker gives up its leases, and with them the keys of calls that still run.
        awaitsOverdue: true,
      },
      this.#events,
    );
    return this.#receiver.ready;
  }

  async stop(): Promise<void> {
    await this.#receiver?.stop();
    try {
      await this.#module.optional('teardown')?.(this.#state);
    } catch (thrown) {
      this.#events.failed(thrown);
    }
  }

  abandon(reason: RingstationError): void {
    this.#receiver?.abandon(reason);
  }
}
