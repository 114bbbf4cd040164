import type { Frame } from '../../../frame/frame.js';
import type { Log } from '../../../log/log.js';
import { OWN } from '../../../protocol/encoding/nats-headers.js';
import { RingstationError } from '../../../support/errors.js';
import type { RangeSet } from '../../../support/range-set.js';
import type { PublishResult } from '../sending/backlog.js';
import { StreamPublisher, type PublisherOwner } from '../sending/stream-publisher.js';
import type { PlainMessage } from '../server/plain-message.js';
import type { Server } from '../server/server.js';
import { readOne, stateOf } from '../server/stored.js';

export interface Original {
  /** Rises along the stream. For a partition, the sequence that the message had. */
  origin: number;
  message: PlainMessage;
}

/** A log's messages with the sequences in `wanted`. */
export interface Selection {
  log: Log;
  wanted: RangeSet;
}

const STUCK_MS = 10_000;
const BATCH_MESSAGES = 2048;
const BATCH_BYTES = 4 * 1024 * 1024;

export const originOfCopy = ({ own }: PlainMessage): number => Number(own?.[OWN.origin]);

export function* rowsIn({ log, wanted }: Selection, after: number): Generator<[frame: Frame, row: number]> {
  for (const [from, to] of wanted.within(after + 1, log.end)) {
    for (let sequence = from; sequence < to;) {
      const frame = log.segments.frameAt(sequence);
      for (; sequence < Math.min(to, frame.end); sequence++) yield [frame, sequence - frame.sequence];
    }
  }
}

/** Copies into one stream, from where an earlier run has got to. */
export class Copier implements PublisherOwner {
  readonly server: Server;
  readonly name: string;
  readonly publisher: StreamPublisher;

  constructor(server: Server, name: string) {
    this.server = server;
    this.name = name;
    this.publisher = new StreamPublisher(this);
  }

  givesUpAtMs(stuckSinceMs: number): number {
    return stuckSinceMs + STUCK_MS;
  }

  progressed(): void {}

  heldUp(): void {}

  /**
   * Each message is stored only directly after the one before it. So the stream never has a hole, and its last
   * message says where to go on. `reached` hears the origin up to which all is there.
   */
  async copy(
    stream: string,
    subject: string,
    originalsAfter: (origin: number) => Iterable<Original>,
    reached: (origin: number) => void,
  ): Promise<void> {
    const { server } = this;
    const repeats = new Set<number>();
    let failure: RingstationError | undefined;
    for (let failedAt = -1; ;) {
      let { last_seq: last } = await stateOf(server, stream);
      const stored = await readOne(server, stream, { last_by_subj: subject });
      if (failure && last === failedAt) throw failure;
      const origin = stored ? originOfCopy(stored.message) : 0;
      const repeatsBefore = repeats.size;
      [failure, failedAt] = [undefined, last];
      reached(origin);
      for (const batch of batchesOf(originalsAfter(origin))) {
        const results = await this.publisher.send(subject, chained(batch, last, repeats));
        results.forEach((result, index) => {
          if (!(result instanceof RingstationError) && result.duplicate) repeats.add(batch[index]!.origin);
        });
        // The messages behind a repeat are refused because of it, and the next round goes on from there.
        if (repeats.size > repeatsBefore || (failure = this.#failureIn(batch, results))) break;
        last += batch.length;
        reached(batch.at(-1)!.origin);
      }
      if (!failure && repeats.size === repeatsBefore) return;
    }
  }

  #failureIn(batch: Original[], results: PublishResult[]): RingstationError | undefined {
    const index = results.findIndex((result) => result instanceof RingstationError);
    if (index < 0) return undefined;
    const { code, message } = results[index] as RingstationError;
    return new RingstationError(
      code,
      `Station "${this.name}", message ${batch[index]!.origin}: ${message} Then run the migration again.`,
    );
  }
}

/**
 * The batch's messages, each tied to the one before it. Two may share an id if the station's window was shorter at
 * the time, so the later goes without. `repeats` has the origins whose id the stream has turned out to know.
 */
function chained(batch: Original[], lastSequence: number, repeats: Set<number>): PlainMessage[] {
  const ids = new Set<string>();
  return batch.map(({ origin, message }, index) => {
    if (repeats.has(origin) || ids.has(message.id)) message.id = '';
    ids.add(message.id);
    message.own = {
      ...message.own,
      [OWN.origin]: String(origin),
      'Nats-Expected-Last-Sequence': String(lastSequence + index),
    };
    return message;
  });
}

function* batchesOf(originals: Iterable<Original>): Generator<Original[]> {
  let [batch, sizeBytes]: [Original[], number] = [[], 0];
  for (const original of originals) {
    sizeBytes += original.message.data.length;
    if (batch.push(original) < BATCH_MESSAGES && sizeBytes < BATCH_BYTES) continue;
    yield batch;
    [batch, sizeBytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
