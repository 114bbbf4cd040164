import assert from 'node:assert/strict';
import { test } from 'node:test';
import { textOf } from '../helpers/lists.ts';
import { MOUNT } from './disk/file-system.ts';
import { filesOn, machineWith, runOn, runWithBroker } from './machine.ts';
import { Random } from './random.ts';
import { STEP_URL } from './world.ts';

const stationName = 'events';
const HOPS = {
  'a sink': {
    log: '1',
    destination: 'copies',
    attach: (broker) => broker.attachSink({ stationName, name: 'copy', toStation: 'copies' }),
  },
  'a function': {
    log: '1-inputs',
    destination: stationName,
    attach: (broker) => broker.attachFunction({ stationName, name: 'mark', module: STEP_URL }),
  },
  'a dlsStation': {
    log: 'dead-letters',
    destination: 'graveyard',
    attach: async (broker) => {
      await broker.station({ name: stationName, dlsStation: 'graveyard' });
      const consumer = await broker.consumer({ stationName, consumerName: 'workers' });
      await consumer.consume((message) => message.deadLetter('always'));
    },
  },
};

// Damage to the last sync before a crash passes for a torn tail, although what it takes may have been copied on.
for (const [hop, { log, destination, attach }] of Object.entries(HOPS)) {
  test(`fault: Group position beyond the log's end: ${hop} does not take new messages for those that were lost`, async () => {
    const send = (message) => async (life) => {
      await life.connect();
      await attach(life.broker);
      await life.broker.produce({ stationName, message });
      await life.broker.idle();
      await life.sleep(200);
      return (await (await life.broker.findStation(destination)).read()).map(textOf);
    };
    const crashed = machineWith([], new Random(1));
    await runOn(crashed, send('damaged later'));
    const files = filesOn(crashed);
    const segment = files.get(`${MOUNT}/app/data/stations/events/${log}/0000000000000001.seg`);
    segment[segment.indexOf('damaged later')] ^= 1;

    assert.deepEqual(await runOn(machineWith(files, new Random(2)), send('new')), ['damaged later', 'new']);
  });
}

test("guarantee 5: after a crash just as a sink's route has changed, a message has taken one route or the other", async () => {
  const routesTaken = new Set();
  for (let seed = 1; seed <= 12; seed++) {
    const machine = machineWith([], new Random(seed));
    await runOn(machine, async (life) => {
      await life.connect();
      const routeTo = (toStation) =>
        life.broker.attachSink({ stationName: 'source', name: 'copy', toStation });
      await routeTo('old');
      await life.broker.produce({ stationName: 'source', message: 'once' });
      await life.sleep(life.random.pick([0, 0.5, 1, 2, 4]));
      await routeTo('new');
    });
    const copies = await runOn(machine, async (life) => {
      await life.connect();
      await life.broker.idle();
      return (await life.broker.stats()).stations.filter(
        ({ name, messages }) => name !== 'source' && messages > 0,
      );
    });
    assert.equal(copies.length, 1, `seed ${seed}`);
    routesTaken.add(copies[0].name);
  }
  assert.deepEqual(routesTaken, new Set(['old', 'new']));
});

test('a sink skips nothing after damage to the last sync, in a crash before its progress was saved', async () => {
  const journal = `${MOUNT}/app/data/journal`;
  const send = (message) => async (life) => {
    await life.broker.produce({ stationName, message });
    await life.broker.idle();
    return (await (await life.broker.findStation('copies')).read()).map(textOf);
  };
  const crashed = machineWith([], new Random(1));
  await runWithBroker(crashed, ({ broker }) => HOPS['a sink'].attach(broker));
  const journalBefore = filesOn(crashed).get(journal);
  await runOn(crashed, async (life) => (await life.connect(), send('damaged later')(life)));
  const files = filesOn(crashed).set(journal, journalBefore);
  const segment = files.get(`${MOUNT}/app/data/stations/events/1/0000000000000001.seg`);
  segment[segment.indexOf('damaged later')] ^= 1;

  assert.deepEqual(await runWithBroker(machineWith(files, new Random(2)), send('new')), [
    'damaged later',
    'new',
  ]);
});
