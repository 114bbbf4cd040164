import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../helpers/broker.js';
import { openFaultyBroker } from './faulty-broker.js';
import { segmentIn } from './stored.js';

export const NAMES = ['clicks', 'orders', 'views'];

export const segmentOf = (dataDir, name) => segmentIn(join(dataDir, 'stations', name, '1'), 1);

export const walPathsIn = (dataDir) =>
  readdirSync(join(dataDir, 'wal')).map((name) => join(dataDir, 'wal', name));

/** What a station holds after these rounds, as `entriesIn` gives it. */
export const entriesOf = (name, rounds) => rounds.map((round, index) => [index + 1, `${name} ${round}`]);

/** Three stations whose first round has been synced in their segments. Later ones go through the write-ahead log. */
export async function busyStations(t) {
  const scene = await openFaultyBroker(t);
  const { broker, dataDir, disk } = scene;
  const producers = new Map();
  for (const name of NAMES) producers.set(name, await broker.producer({ stationName: name }));
  const round = (label, names = NAMES) =>
    Promise.all(
      names.map((name) =>
        producers.get(name).produce({ message: `${name} ${label}`, headers: { round: label } }),
      ),
    );
  await round('first');
  const synced = NAMES.map((name) => readFileSync(segmentOf(dataDir, name)));
  disk.syncs = [];

  /** A copy of the directory in which the segments of `names` have lost all that was not synced. */
  const afterPowerCut = (names = NAMES) => {
    const copy = tempDir(t);
    cpSync(dataDir, copy, { recursive: true });
    for (const name of names) writeFileSync(segmentOf(copy, name), synced[NAMES.indexOf(name)]);
    return copy;
  };
  return { ...scene, round, afterPowerCut };
}
