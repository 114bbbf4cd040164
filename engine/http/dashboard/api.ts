import type {
  CountReply,
  DeadLettersBody,
  DeadLettersReply,
  ErrorReply,
  MessagesReply,
  StatsReply,
} from '../wire.js';
import { GATEWAY_URL, token } from './session.js';

export const UNAUTHORIZED = 401;
export const NO_ANSWER = 0;

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export interface PageQuery {
  limit: number;
  /** Undefined for whole payloads. */
  previewBytes: number | undefined;
}

export type LetterAction = 'resend' | 'drop';

export const readStats = (signal: AbortSignal) => call<StatsReply>('stats', { signal });

export const readMessages = (
  station: string,
  query: PageQuery & { partition: number; from: number; archived: boolean },
) => call<MessagesReply>(`stations/${station}/messages?${queryOf(query)}`);

export const readDeadLetters = (station: string, query: PageQuery & { after: number }) =>
  call<DeadLettersReply>(`stations/${station}/dead-letters?${queryOf(query)}`);

export const settleDeadLetters = (station: string, action: LetterAction, which: DeadLettersBody) =>
  call<CountReply>(`stations/${station}/dead-letters/${action}`, {
    method: 'POST',
    body: JSON.stringify(which),
  });

function queryOf(query: object): string {
  return String(new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined)));
}

async function call<Reply>(path: string, request: RequestInit = {}): Promise<Reply> {
  // `fetch` refuses most other characters in a header, with the same error as for a server that is down.
  if (!/^[ -~]+$/.test(token.value ?? '')) throw new ApiError(UNAUTHORIZED, 'That is not a token.');
  const response = await fetch(GATEWAY_URL + path, {
    ...request,
    cache: 'no-store',
    headers: { Authorization: `Bearer ${token.value}`, 'Content-Type': 'application/json' },
  }).catch(() => {
    throw new ApiError(NO_ANSWER, 'The server does not answer.');
  });
  // A proxy's error page is not JSON.
  const reply: unknown = await response.json().catch(() => undefined);
  if (response.ok && reply !== undefined) return reply as Reply;
  const reason = (reply as ErrorReply | undefined)?.message;
  throw new ApiError(response.status, reason ?? `The reply, with status ${response.status}, cannot be read.`);
}
