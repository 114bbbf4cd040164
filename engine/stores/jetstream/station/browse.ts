import type { Page } from '../../../protocol/calls.js';
import { streamOf } from '../server/names.js';
import { frameOf, timeSentOf } from '../server/plain-message.js';
import { readFrom } from '../server/stored.js';
import type { ClusterState } from './cluster-state.js';
import { learnSchemasOf } from './schemas.js';

const MAX_PAGE_BYTES = 4 * 1024 * 1024;
const MAX_PAGE_MESSAGES = 4096;

export async function readPage(
  station: ClusterState,
  part: number | 'dead',
  from: number,
  limit: number,
): Promise<Page> {
  const page: Page = [];
  let sizeBytes = 0;
  for await (const { sequence, timeMs, message } of readFrom(
    station.server,
    streamOf(station, part),
    from,
    Math.min(limit, MAX_PAGE_MESSAGES),
  )) {
    if (part !== 'dead') message.note = '';
    await learnSchemasOf(station.cluster, [message]);
    const frame = frameOf([message], sequence, timeSentOf(message, timeMs));
    page.push({ frame, fromRow: 0, toRow: 1 });
    if ((sizeBytes += frame.length) >= MAX_PAGE_BYTES) break;
  }
  return page;
}
