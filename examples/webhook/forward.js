// The handler, on the pool. A return acks the delivery, and a throw has it tried again later.
/** @import { HandlerContext, Message } from 'ringstation' */

const BUSY_STATUSES = [408, 429];

/** @type {(message: Message, context: HandlerContext<{ forwardTo?: string }>) => Promise<void>} */
export async function handler(message, { inputs: { forwardTo } }) {
  const { deliveryId = '' } = message.getHeaders();
  const body = message.getData();
  try {
    JSON.parse(body.toString());
  } catch {
    // No retry can mend this.
    return message.deadLetter('The body is not JSON.');
  }
  if (forwardTo === undefined) return console.log(`Processed ${deliveryId} (${body.length} bytes)`);

  const response = await fetch(forwardTo, {
    method: 'POST',
    // After a crash a delivery can be forwarded twice, and the id lets the service notice.
    headers: { 'content-type': 'application/json', 'x-delivery-id': deliveryId },
    body,
    redirect: 'manual',
    signal: message.signal,
  }).catch((/** @type {Error} */ error) => {
    const { message: reason } = error.cause instanceof Error ? error.cause : error;
    throw new Error(`Could not forward ${deliveryId}: ${reason}`, { cause: error });
  });
  await response.body?.cancel();
  if (response.ok) return;

  const reason = `The service answered ${response.status} to ${deliveryId}.`;
  if (response.status >= 500 || BUSY_STATUSES.includes(response.status)) throw new Error(reason);
  message.deadLetter(reason);
}
