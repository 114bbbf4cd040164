import { isMainThread } from 'node:worker_threads';

export function handler(message, { produce }) {
  return produce({ stationName: 'results', message: { value: 2 * message.getDataAsJson(), isMainThread } });
}
