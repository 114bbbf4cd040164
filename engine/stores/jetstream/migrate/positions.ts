import { SEQUENCE_LIMIT } from '../../../broker/groups/lanes/progress.js';
import type { RangeSet } from '../../../support/range-set.js';
import type { LocalGroup } from '../../local/groups/local-group.js';
import { failureMessage } from '../receiving/failures.js';
import { Puller, type Delivery } from '../receiving/puller.js';
import { allConfirmed } from '../sending/backlog.js';
import { addConsumer, removeConsumer, startAt } from '../server/consumers.js';
import { streamOf, tokenOf, type StationIdentity } from '../server/names.js';
import type { Server } from '../server/server.js';
import { firstSequenceWhere, stateOf } from '../server/stored.js';
import { originOfCopy, type Copier } from './copy.js';

const NO_BYTES = new Uint8Array();

/** The sequence that a copy of this message has, or else that of the next one. */
export function copyOfSequence(server: Server, stream: string, sequence: number): Promise<number> {
  return firstSequenceWhere(server, stream, ({ message }) => originOfCopy(message) >= sequence);
}

/** Makes a consumer that has settled what the group has, and resolves to its name. */
export async function copyPosition(
  { server, publisher }: Copier,
  station: StationIdentity,
  group: LocalGroup,
  partition: number,
  copied: RangeSet,
): Promise<string> {
  const { progress } = group.laneOf(partition);
  const stream = streamOf(station, partition);
  const consumer = `${tokenOf(group.name)}~migrated=${partition}`;
  await removeConsumer(server, stream, consumer);
  const start = await startAt(server, stream, {
    sequence: await copyOfSequence(server, stream, progress.floor),
  });
  await addConsumer(server, stream, consumer, { ...start, max_ack_pending: -1 });

  // A consumer has no way to start with later messages settled, so those are taken and acked.
  const lastTouched = [progress.settled, progress.failed]
    .flatMap((touched) => [...touched.within(progress.floor, SEQUENCE_LIMIT)])
    .flatMap((range) => [...copied.within(...range)])
    .reduce((last, [, to]) => Math.max(last, to - 1), 0);
  if (lastTouched === 0) return consumer;
  const end = await copyOfSequence(server, stream, lastTouched + 1);
  let next = start.opt_start_seq ?? 1;
  const steps: Promise<unknown>[] = [];
  const dueTimes = new Map<Delivery, number>();
  const puller = new Puller(server, stream, consumer, (delivery) => {
    const origin = originOfCopy(delivery.message);
    const failure = progress.failureOf(origin);
    next = Math.max(next, delivery.sequence + 1);
    delivery.message.data = NO_BYTES;
    if (progress.settled.has(origin)) steps.push(puller.ackAhead(delivery).then(() => puller.ack(delivery)));
    else dueTimes.set(delivery, failure?.dueAtMs ?? 0);
    if (failure)
      steps.push(
        publisher.send(...failureMessage(station, consumer, delivery.sequence, failure)).then(allConfirmed),
      );
  });
  try {
    while (next < end) {
      // Retention may take the rest meanwhile, and a cluster that is away ends the migration here.
      next = Math.max(next, (await stateOf(server, stream)).first_seq);
      if (next < end) await puller.pull(end - next, false);
      await Promise.all(steps.splice(0));
    }
  } finally {
    for (const delivery of puller.held.values())
      puller.handBack(delivery, (dueTimes.get(delivery) ?? 0) - Date.now());
  }
  return consumer;
}
