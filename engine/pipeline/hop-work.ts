import type { Backend, StationBackend } from '../backend/backend.js';
import type { HopOrder } from '../backend/pipeline.js';
import type { Message } from '../delivery/message.js';
import { PushReceiver } from '../delivery/push-receiver.js';
import type { ReceptionEvents } from '../delivery/reception.js';
import type { Job, Work } from '../pool/protocol.js';
import { stationDestroyed } from '../support/common-errors.js';
import { FunctionChain } from './function-chain.js';
import type { Codecs } from './schemas/codecs.js';
import { SinkRouter } from './sink-router.js';

/** With an empty `consumerId`, the job only proves that its functions load. */
export interface HopJob extends Job, HopOrder {}

export interface HopServices {
  backend: Backend;
  hasHandled: Int32Array;
  codecs: Codecs;
  openStation: (name: string) => Promise<StationBackend>;
}

/** One hop on one pool thread. It is a consumer whose acks carry outputs, which the backend stores in order. */
export async function loadHopWork(
  job: HopJob,
  services: HopServices,
  events: ReceptionEvents,
): Promise<Work> {
  const { stationName, consumerId, work, isQuarantine } = job;
  const { backend, codecs, hasHandled, openStation } = services;
  const station = await backend.findStation(stationName);
  if (!station && consumerId) throw stationDestroyed(stationName);
  const hop: { handle(input: Message): unknown } =
    'sink' in work
      ? new SinkRouter(stationName, work.sink, codecs, openStation, (error) => events.failed(error))
      : await FunctionChain.load(station!, codecs, work.functions);

  let receiver: PushReceiver | undefined;
  return {
    async start(slots) {
      if (!consumerId) return;
      const source = {
        station: station!,
        consumerId,
        decode: codecs.decoder(),
        prefetches: true,
        isQuarantine,
      };
      const handler = (message: Message): unknown => hop.handle(message);
      receiver = new PushReceiver(
        source,
        { handler, batchSize: undefined, slots, acksOnReturn: true, hasHandled },
        events,
      );
      await receiver.ready;
    },
    stop: async () => receiver?.stop(),
    abandon: (reason) => receiver?.abandon(reason),
  };
}
