import type { Client } from '../client/client.js';
import type { Message } from '../client/consume/message.js';
import { PushReceiver } from '../client/consume/push-receiver.js';
import type { ReceiverEvents } from '../client/consume/receiver.js';
import type { ClientStation } from '../client/station.js';
import type { Job, Work } from '../pool/protocol.js';
import type { HopSpec } from '../protocol/steps.js';
import { stationDestroyed } from '../support/common-errors.js';
import type { Codecs } from '../validation/codecs.js';
import { FunctionChain } from './function-chain.js';
import { SinkRouter } from './sink-router.js';

/** With an empty `consumerId`, the job only proves that its functions load. */
export interface HopJob extends Job, HopSpec {}

export interface HopServices {
  client: Client;
  hasHandled: Int32Array;
  codecs: Codecs;
  openStation: (name: string) => Promise<ClientStation>;
}

/** One hop on one pool thread. It is a consumer whose acks carry outputs, which the serving thread stores in order. */
export async function loadHopWork(job: HopJob, services: HopServices, events: ReceiverEvents): Promise<Work> {
  const { stationName, consumerId, work, isQuarantine } = job;
  const { client, codecs, hasHandled, openStation } = services;
  const station = await client.findStation(stationName);
  if (!station && consumerId) throw stationDestroyed(stationName);
  const hop: { handle(input: Message): unknown } =
    'sink' in work
      ? new SinkRouter(stationName, work.sink, codecs, openStation, (error) => events.failed(error))
      : await FunctionChain.load(station!, codecs, work.functions);

  let receiver: PushReceiver | undefined;
  return {
    async start(concurrency) {
      if (!consumerId) return;
      const source = {
        client,
        station: station!,
        consumerId,
        decode: codecs.decoder(),
        prefetches: true,
        isQuarantine,
      };
      const handler = (message: Message): unknown => hop.handle(message);
      receiver = new PushReceiver(
        source,
        { handler, batchSize: undefined, concurrency, acksOnReturn: true, hasHandled },
        events,
      );
      await receiver.ready;
    },
    stop: async () => receiver?.stop(),
    abandon: (reason) => receiver?.abandon(reason),
  };
}
