import { PushReceiver } from '../client/consume/push-receiver.js';
import type { ReceiverEvents } from '../client/consume/receiver.js';
import type { Job, Work, WorkServices } from '../pool/protocol.js';
import type { HopSpec } from '../protocol/steps.js';
import { stationDestroyed } from '../support/errors.js';
import { FunctionChain } from './function-chain.js';
import { loadStep } from './functions/load-step.js';
import type { Step } from './functions/step.js';
import { SinkRouter } from './sink-router.js';

/** With an empty `consumerId`, the job only proves that its functions load. */
export interface HopJob extends Job, HopSpec {}

/** One hop on one pool thread. It is a consumer whose acks carry outputs, which the serving thread stores in order. */
export async function loadHopWork(
  job: HopJob,
  services: WorkServices,
  events: ReceiverEvents,
): Promise<Work> {
  const { stationName, consumerId, work, isQuarantine } = job;
  const { client, codecs, publishers, hasHandled } = services;
  const station = await client.findStation(stationName);
  if (!station && consumerId) throw stationDestroyed(stationName);
  const steps: Step[] = [];
  if ('functions' in work) for (const definition of work.functions) steps.push(await loadStep(definition));
  if (!station || !consumerId) return { start: () => undefined };

  const hop =
    'sink' in work
      ? new SinkRouter(stationName, work.sink, codecs, publishers, (error) => events.failed(error))
      : new FunctionChain(station, codecs, work.functions, steps);
  const source = { client, station, consumerId, decode: codecs.decoder(), prefetches: true, isQuarantine };
  const calls = { handler: hop.handle.bind(hop), batchSize: undefined, acksOnReturn: true, hasHandled };
  return { start: (concurrency) => new PushReceiver(source, { ...calls, concurrency }, events) };
}
