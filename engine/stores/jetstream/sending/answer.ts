import { type ApiError, JetStreamApiError, type PubAck } from '@nats-io/jetstream';
import type { Msg } from '@nats-io/transport-node';
import type { RingstationError } from '../../../support/errors.js';
import { API, asUncertain, ID_IN_PROCESS, NOT_STORED } from '../server/refusals.js';
import type { Server } from '../server/server.js';

/** Why a message has to be sent again. */
export interface Obstacle {
  /** After 'unsure', the message may be stored all the same. */
  kind: 'no stream' | 'full' | 'busy' | 'unsure';
  detail: string;
}

/** What JetStream says to a published message. */
export function answerIn(reply: Msg, server: Server): PubAck | RingstationError | Obstacle {
  if (reply.data.length === 0) return { kind: 'no stream', detail: 'no stream has their subject' };
  const answer = parsed(reply);
  const { error } = answer;
  if (!error) {
    if (answer.seq > 0) return answer;
    return { kind: 'unsure', detail: answer.duplicate ? ID_IN_PROCESS : 'the answer is not from a stream' };
  }
  const { err_code: code, description } = error;
  const detail = `${description}, error ${code}`;
  if (code === API.storeFailed && description.includes('maximum')) return { kind: 'full', detail };
  if (code === API.tooManyRequests) return { kind: 'busy', detail };
  const refusal = server.refusalIn(new JetStreamApiError(error));
  if (!refusal) return { kind: 'unsure', detail };
  return NOT_STORED.includes(code) ? refusal : asUncertain(refusal);
}

/** Any client that listens on the subject can reply. */
function parsed(reply: Msg): PubAck & { error?: ApiError } {
  try {
    return { ...reply.json<PubAck>() };
  } catch {
    return { stream: '', seq: 0, duplicate: false };
  }
}
