// What the tests that run in virtual time share. Their station is "events", and their group "workers".
import { textOf, textsOf } from '../helpers/lists.ts';

export const MINUTE_MS = 60_000;
export const DAY_MS = 24 * 60 * MINUTE_MS;
export const YEAR_MS = 365 * DAY_MS;

export const stationName = 'events';

export const stationOf = ({ broker }, options = {}) => broker.station({ name: stationName, ...options });
export const send = ({ broker }, message, options = {}) =>
  broker.produce({ stationName, message, ...options });
export const storedTexts = async (life) => textsOf(await (await stationOf(life)).read({ limit: Infinity }));
export const join = ({ broker }, options = {}) =>
  broker.consumer({ stationName, consumerName: 'workers', ...options });

/** Handles what is waiting, and resolves to its texts. */
export async function drain(life, options = {}) {
  const texts = [];
  const consumer = await join(life, options);
  await consumer.consume((message) => void texts.push(textOf(message)));
  await consumer.idle();
  await consumer.stop();
  return texts;
}
