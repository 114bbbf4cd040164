// What runs on the pool.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { getEnvironmentData } from 'node:worker_threads';
import { reportAndAck } from './report.js';
import { breaksFunction, failsOnce, identify, isPoison, isRelayed, isSkipped } from './workload.js';

export const DEATHS = { exitInHandler: 1, exitInFunction: 2, throwFromTimer: 3 };

/** The app asks for a death in a shared word, and the first thread that passes its place takes it. */
const takes = (death) => Atomics.compareExchange(getEnvironmentData('doom'), 0, death, 0) === death;

export async function keyed(message) {
  const { number } = identify(message.getData());
  if (number % 16 === 0) await nextTurn();
  if (takes(DEATHS.exitInHandler)) process.exit(1);
  if (takes(DEATHS.throwFromTimer))
    setTimeout(() => {
      throw new Error('thrown from a timer on purpose');
    });
  if (isPoison(number) || (failsOnce(number) && message.getDeliveryCount() === 1))
    throw new Error('failed on purpose');
  reportAndAck('keyed', message);
}

export function relay(message, context) {
  if (!isRelayed(identify(message.getData()).number)) return;
  const msgId = `${message.getPartition()}/${message.getSequenceNumber()}`;
  void context.produce({ stationName: 'relayed', message: message.getData(), msgId });
}

export function sift(payload, headers) {
  const { number } = identify(payload);
  if (takes(DEATHS.exitInFunction)) process.exit(1);
  if (breaksFunction(number)) throw new Error('failed on purpose');
  return isSkipped(number)
    ? { processedMessage: null, processedHeaders: null }
    : { processedMessage: payload, processedHeaders: headers };
}

export function copies(messages) {
  for (const message of messages) reportAndAck('copies', message);
}

export function blockThread(message) {
  if (message.getDeliveryCount() === 1) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}
