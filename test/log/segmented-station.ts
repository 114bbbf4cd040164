import { join } from 'node:path';
import { openBroker } from '../helpers/broker.js';

export const ENTRIES = Array.from({ length: 9 }, (_, index) => [index + 1, `message-${index + 1}`]);

/** A closed directory. The station "events" has ENTRIES in segments from 1, 4 and 7, and "other" has one message. */
export async function segmentedStation(t, { compression }) {
  const defaults = { station: { compression } };
  const { broker, dataDir } = await openBroker(t, { defaults });
  const station = await broker.station({ name: 'events' });
  for (const [sequence, message] of ENTRIES) {
    await broker.produce({ stationName: 'events', message });
    if (sequence === 3 || sequence === 6) await station.compact();
  }
  await broker.produce({ stationName: 'other', message: 'unharmed' });
  await broker.close();
  const reopen = () => openBroker(t, { dataDir, defaults });
  return { dataDir, directory: join(dataDir, 'stations/events/1'), reopen };
}
