import { Publishers } from '../engine/api/publishers.js';
import { Solitude } from '../engine/delivery/solitude.js';
import { joinEmbedded } from '../engine/embedded/start.js';
import { drain } from '../engine/pool/drain.js';
import type { DrainTask } from '../engine/pool/protocol.js';
import { ignore } from '../engine/support/deferred.js';

export default async function run(task: DrainTask): Promise<void> {
  const backend = await joinEmbedded(task.backend, ignore);
  const publishers = new Publishers({
    backend,
    stationDefaults: task.stationDefaults,
    warn: ignore,
    tidy: undefined,
  });
  await drain(task, {
    backend,
    solitude: new Solitude(task.hasHandled),
    producerFor: (origin) => publishers.forHandlersOf(origin),
  });
}
