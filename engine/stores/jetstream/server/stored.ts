// Reading and deleting single messages of a stream, without a consumer.
import type { StreamInfo, StreamState } from '@nats-io/jetstream';
import { type PlainMessage, plainOf } from './plain-message.js';
import { API } from './refusals.js';
import type { Server } from './server.js';

export interface Stored {
  sequence: number;
  timeMs: number;
  subject: string;
  message: PlainMessage;
}

const MAX_DELETIONS = 4096;
const MAX_READ_AHEAD = 256;
const READ_AHEAD_BYTES = 4 * 1024 * 1024;

/** Undefined if there is no such stream. */
export function findStream(server: Server, stream: string): Promise<StreamInfo | undefined> {
  return server.askUnless([API.noStream], (manager) => manager.streams.info(stream));
}

export function infoOf(server: Server, stream: string): Promise<StreamInfo> {
  return server.ask((manager) => manager.streams.info(stream));
}

export async function stateOf(server: Server, stream: string): Promise<StreamState> {
  return (await infoOf(server, stream)).state;
}

/** The first message at or after `sequence`, or with a subject alone, its last message. */
export async function readOne(
  server: Server,
  stream: string,
  query: { seq: number; next_by_subj: string } | { last_by_subj: string },
): Promise<Stored | undefined> {
  const found = await server.ask((manager) => manager.streams.getMessage(stream, query));
  if (!found) return undefined;
  const { seq: sequence, subject, data, time } = found;
  return { sequence, subject, timeMs: time.getTime(), message: plainOf(data, () => found.header) };
}

/** Up to `limit` messages in order. Several are asked for at once, more of them while they prove small and close together. */
export async function* readFrom(
  server: Server,
  stream: string,
  from: number,
  limit = Infinity,
  subject = '>',
): AsyncGenerator<Stored> {
  for (let ahead = 1; limit > 0;) {
    const answers = await Promise.all(
      Array.from({ length: Math.min(ahead, limit) }, (_, index) =>
        readOne(server, stream, { seq: from + index, next_by_subj: subject }),
      ),
    );
    let [count, largestBytes] = [0, 1];
    for (const stored of answers) {
      if (!stored) return;
      if (stored.sequence < from) continue;
      yield stored;
      from = stored.sequence + 1;
      largestBytes = Math.max(largestBytes, stored.message.data.length);
      count++;
      limit--;
    }
    ahead = Math.min(4 * count, MAX_READ_AHEAD, Math.ceil(READ_AHEAD_BYTES / largestBytes));
  }
}

/** Resolves to whether it was there. */
export async function deleteOne(server: Server, stream: string, sequence: number): Promise<boolean> {
  const absent = [API.noMessageToDelete, API.deleteFailed];
  return (
    (await server.askUnless(absent, (manager) => manager.streams.deleteMessage(stream, sequence, false))) ??
    false
  );
}

/** Deletes the stream's messages before `end`. Resolves to whether that is all done: an old server takes several calls. */
export async function deleteBefore(
  server: Server,
  { config, state }: StreamInfo,
  end: number,
): Promise<boolean> {
  if (end <= state.first_seq) return true;
  // A purge makes JetStream 2.9 forget every unacked delivery. Later versions show a compression in every config.
  if (config.compression !== undefined) {
    await server.ask((manager) => manager.streams.purge(config.name, { seq: end }));
    return true;
  }
  const length = Math.min(end - state.first_seq, MAX_DELETIONS);
  await Promise.all(
    Array.from({ length }, (_, index) => deleteOne(server, config.name, state.first_seq + index)),
  );
  return state.first_seq + length === end;
}

/** A sequence with no passing message before it, and none that fails from it on. Later messages must pass too. */
export async function firstSequenceWhere(
  server: Server,
  stream: string,
  passes: (stored: Stored) => boolean,
): Promise<number> {
  const state = await stateOf(server, stream);
  let [low, high] = [Math.max(1, state.first_seq), state.last_seq + 1];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const stored = await readOne(server, stream, { seq: middle, next_by_subj: '>' });
    if (!stored || passes(stored)) high = middle;
    else low = stored.sequence + 1;
  }
  return low;
}
