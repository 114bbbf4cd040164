import { readInfinity, spellInfinity } from '../../http/infinity.js';
import type { Overview } from '../../http/overview.js';
import type { ConsumeReply, ProduceBatchReply, StationReply, StatsReply } from '../../http/wire.js';
import type { StationOptions, StationSettings } from '../../index.js';
import { ignore } from '../../support/deferred.js';
import { systemCodeOf } from '../../support/errors.js';
import { joinLines } from '../lines/join.js';
import type { Session } from '../session.js';
import { GatewayClient } from './gateway-client.js';
import { entryOf, gatewayStation } from './gateway-station.js';
import {
  consumerOptionsOf,
  type ReceiveOptions,
  type Receiver,
  type Sender,
  type SendOptions,
  type StationHandle,
  type Target,
} from './target.js';

/** Half of what a gateway by default lets all its clients hold. */
const MAX_HELD_MESSAGES = 50_000;

/** A running app, through its HTTP gateway. */
export class GatewayTarget implements Target {
  readonly label: string;
  readonly #client: GatewayClient;
  #handBack: (() => Promise<void>) | undefined;

  constructor(session: Session) {
    this.#client = new GatewayClient(session);
    this.label = this.#client.base;
  }

  async overview(): Promise<Overview> {
    const { timeMs: _, stations, ...rest } = await this.#client.call<StatsReply>('GET', '/stats');
    return {
      stations: stations.map((station) => ({
        ...station,
        options: readInfinity<StationSettings>(station.options),
      })),
      ...rest,
    };
  }

  async findStation(name: string): Promise<StationHandle | undefined> {
    try {
      return gatewayStation(this.#client, await this.#client.call<StationReply>('GET', `/stations/${name}`));
    } catch (error) {
      if (systemCodeOf(error) === 'NOT_FOUND') return undefined;
      throw error;
    }
  }

  async createStation(options: StationOptions): Promise<StationHandle> {
    const body = spellInfinity(options);
    return gatewayStation(this.#client, await this.#client.call<StationReply>('POST', '/stations', { body }));
  }

  destroyStation(name: string): Promise<void> {
    return this.#client.call('DELETE', `/stations/${name}`);
  }

  async sender(station: string, { headers = {}, needsResults, ...options }: SendOptions): Promise<Sender> {
    const query = {
      ...options,
      ...Object.fromEntries(Object.entries(headers).map(([name, value]) => [`header.${name}`, value])),
      onInvalid: 'deadLetter',
      results: needsResults,
    };
    const path = `/stations/${station}/produce/batch`;
    return {
      canOverlap: false,
      send: async (lines) =>
        (await this.#client.call<ProduceBatchReply>('POST', path, { query, body: joinLines(lines) }))
          .results ?? [],
    };
  }

  async receiver(station: string, options: ReceiveOptions): Promise<Receiver> {
    const post = <Reply>(route: string, body: object) =>
      this.#client.call<Reply>('POST', `/stations/${station}/${route}`, { body });
    const consumer = spellInfinity(consumerOptionsOf(options));
    let receipts: string[] = [];
    const settle = async (route: string): Promise<void> => {
      if (receipts.length > 0) await post(route, { receipts });
    };
    // If this fails, they come back at their deadline.
    this.#handBack = () => settle('release').catch(ignore);
    return {
      maxHeld: MAX_HELD_MESSAGES,
      async fetch(batchSize, batchMaxTimeToWaitMs) {
        const messages = await post<ConsumeReply>('consume/batch', {
          ...consumer,
          batchSize,
          batchMaxTimeToWaitMs,
        });
        for (const { receipt } of messages) receipts.push(receipt);
        return messages.map(entryOf);
      },
      async ack() {
        await settle('ack');
        receipts = [];
      },
      extend: () => settle('extend'),
    };
  }

  async close(): Promise<void> {
    await this.#handBack?.();
  }
}
