import { Hono } from 'hono';
import * as is from '../../support/rules.js';
import type { Broker } from '../../index.js';
import { invalidBody } from '../failures.js';
import { checkQuery, flag, numeric, optionsIn, parametersOf, stationOf } from '../input.js';
import {
  MAX_REPLY_MESSAGES,
  REPLY_BYTES,
  replyBytesOf,
  wireDeadLetter,
  wireMessage,
} from '../outgoing-messages.js';
import { type GatewayContext, type GatewayEnv, replyQuickly } from '../transport.js';
import type { CountReply, DeadLettersReply, MessagesReply, WireDeadLetter, WireMessage } from '../wire.js';

const DEFAULT_LIMIT = 100;
const MAX_READS_PER_PAGE = 64;
const PAGE_QUERY = {
  limit: numeric(is.integer(1, MAX_REPLY_MESSAGES)),
  previewBytes: numeric(is.integer(0)),
};
const MESSAGES_QUERY = {
  partition: numeric(is.integer(1)),
  from: numeric(is.integer(0)),
  archived: flag,
  ...PAGE_QUERY,
};
const LETTERS_QUERY = { after: numeric(is.integer(0)), ...PAGE_QUERY };
const SELECTION_RULES = { ids: is.anything, all: is.oneOf(true) };

export function browsingRoutes(broker: Broker): Hono<GatewayEnv> {
  const settling = (method: 'resendDeadLetters' | 'dropDeadLetters') => async (c: GatewayContext) => {
    const station = await stationOf(c, broker);
    return c.json({ count: await station[method](selectionIn(c)) } satisfies CountReply);
  };

  return new Hono<GatewayEnv>()
    .get('/stations/:name/messages', async (c) => {
      const query = checkQuery(parametersOf(c), MESSAGES_QUERY);
      const { partition, from = 1, archived, limit = DEFAULT_LIMIT, previewBytes } = query;
      const station = await stationOf(c, broker);
      const after = (last: WireMessage | undefined): number => (last ? last.sequence + 1 : from);
      const items = await pageOf<WireMessage>(limit, async (bounds, last) => {
        const found = await station.read({ partition, archived, from: after(last), ...bounds });
        return found.map((message) => wireMessage(message, previewBytes));
      });
      return replyQuickly(c, { messages: items, next: after(items.at(-1)) } satisfies MessagesReply);
    })
    .get('/stations/:name/dead-letters', async (c) => {
      const { after = 0, limit = DEFAULT_LIMIT, previewBytes } = checkQuery(parametersOf(c), LETTERS_QUERY);
      const station = await stationOf(c, broker);
      const items = await pageOf<WireDeadLetter>(limit, async (bounds, last) => {
        const found = await station.deadLetters({ after: last?.id ?? after, ...bounds });
        return found.map((letter) => wireDeadLetter(letter, previewBytes));
      });
      return c.json({ deadLetters: items, next: items.at(-1)?.id ?? after } satisfies DeadLettersReply);
    })
    .post('/stations/:name/dead-letters/resend', settling('resendDeadLetters'))
    .post('/stations/:name/dead-letters/drop', settling('dropDeadLetters'));
}

/** Previews take less room than their messages, so a page of them can take several bounded reads. */
async function pageOf<Item extends WireMessage>(
  limit: number,
  read: (bounds: { limit: number; maxBytes: number }, last: Item | undefined) => Promise<Item[]>,
): Promise<Item[]> {
  const page: Item[] = [];
  let sizeBytes = 0;
  for (let reads = 0; reads < MAX_READS_PER_PAGE; reads++) {
    const found = await read({ limit: limit - page.length, maxBytes: REPLY_BYTES }, page.at(-1));
    if (found.length === 0) break;
    for (const item of found) {
      sizeBytes += replyBytesOf(item);
      if (page.push(item) === limit || sizeBytes >= REPLY_BYTES) return page;
    }
  }
  return page;
}

/** "All" must be said, so that a list which a client forgot to send drops nothing. */
function selectionIn(c: GatewayContext): number[] | undefined {
  const { ids, all } = is.checkOptions('The body', optionsIn(c), SELECTION_RULES);
  if ((ids === undefined) === (all === undefined))
    throw invalidBody('The body must be either { "ids": [1, 2] } or { "all": true }.');
  return ids as number[] | undefined;
}
