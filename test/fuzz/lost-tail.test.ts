// Damage to the last sync before a crash passes for a torn tail, although what it takes may have been copied on.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { filesOn, machineWith, runOn } from '../simulation/machine.ts';
import { Random } from '../simulation/random.ts';
import { textOf } from '../simulation/workloads/ledger.ts';
import { STEP_URL } from '../simulation/world.ts';
import { directoryOf } from './specimen.ts';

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
    const segment = files.get(`${directoryOf(log)}/0000000000000001.seg`);
    segment[segment.indexOf('damaged later')] ^= 1;

    assert.deepEqual(await runOn(machineWith(files, new Random(2)), send('new')), ['damaged later', 'new']);
  });
}
