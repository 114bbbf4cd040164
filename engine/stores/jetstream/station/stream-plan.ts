// Makes one stream as it is planned, within the server's limits and beside other processes that do the same.
import { isDeepStrictEqual } from 'node:util';
import { DiscardPolicy, StoreCompression, type StreamConfig, type StreamInfo } from '@nats-io/jetstream';
import { DEFAULT_IDEMPOTENCY_WINDOW_MS } from '../../../protocol/settings.js';
import { messageOf, RingstationError } from '../../../support/errors.js';
import { API, apiCodeOf } from '../server/refusals.js';
import type { Server } from '../server/server.js';
import { findStream, infoOf } from '../server/stored.js';
import { duplicateWindowMs, unsupported } from './limits.js';
import type { ClusterRecord } from './record.js';

export type StreamPlan = Partial<StreamConfig> & { name: string; subjects: string[] };

export async function matchPlan(server: Server, plan: StreamPlan, record: ClusterRecord): Promise<void> {
  const found = await findStream(server, plan.name);
  if (!found && (await addStream(server, plan, record))) return;
  const { config, state } = found ?? (await infoOf(server, plan.name));
  // JetStream 2.9 has no such field, and its client refuses any value.
  const wanted = { ...plan, compression: plan.compression ?? (config.compression && StoreCompression.None) };
  if (isDeepStrictEqual({ ...config, ...wanted }, { compression: undefined, ...config })) return;
  // The server meets a lower limit by dropping the oldest messages, whatever the stream does when it is full.
  if (plan.discard === DiscardPolicy.New && plan.max_bytes! > 0 && plan.max_bytes! < state.bytes)
    throw new RingstationError(
      'STATION_FULL',
      `A stream of station "${record.name}" holds ${state.bytes} bytes, and a cap of ${plan.max_bytes} would drop some of them. Purge the station first, or ask for more.`,
    );
  await withinWindowLimit(server, record, [], (changes) =>
    server.manager.streams.update(plan.name, { ...wanted, ...changes }),
  );
}

/** Undefined if another process has made it, with another config. */
export function addStream(
  server: Server,
  plan: StreamPlan,
  record: ClusterRecord,
): Promise<StreamInfo | undefined> {
  return withinWindowLimit(server, record, [API.streamExists], (changes) =>
    server.manager.streams.add({ ...plan, ...changes }),
  );
}

/** The default window gives way to the server's limit, which can be learnt only from a refusal. */
async function withinWindowLimit(
  server: Server,
  { settings }: ClusterRecord,
  tolerated: number[],
  request: (changes: Partial<StreamConfig>) => Promise<StreamInfo>,
): Promise<StreamInfo | undefined> {
  return server.askUnless(tolerated, () =>
    request({}).catch((error: unknown) => {
      const limit = /^duplicates window .* server limit of (.+)/.exec(messageOf(error))?.[1];
      if (apiCodeOf(error) !== API.invalidStreamConfig || !limit) throw error;
      if (duplicateWindowMs(settings) !== DEFAULT_IDEMPOTENCY_WINDOW_MS)
        throw unsupported(
          `idempotencyWindowMs: ${settings.idempotencyWindowMs}`,
          `this server's duplicate_window allows ${limit}. Raise that, or ask for less`,
        );
      server.events.warn(
        `The NATS server remembers message ids for ${limit} only, because of its duplicate_window.`,
      );
      // With none given, the server takes its limit.
      return request({ duplicate_window: 0 });
    }),
  );
}
