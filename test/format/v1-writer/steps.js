import { SETTINGS } from './contents.js';

export const stationOf = (broker, name, changes = {}) =>
  broker.station({ name, ...SETTINGS[name], ...changes });

/** One frame a message. */
export async function send(broker, stationName, messages) {
  for (const message of messages) await broker.produce({ stationName, message: String(message) });
}

export async function fetchExactly(consumer, count) {
  const messages = [];
  while (messages.length < count)
    messages.push(...(await consumer.fetch({ batchSize: count - messages.length })));
  return messages;
}

/** A stored module must name no path of the machine that wrote it. */
export const moduleOf = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
