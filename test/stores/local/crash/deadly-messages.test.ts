import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { openBroker, tempDir } from '../../../helpers/broker.js';
import { range } from '../../../helpers/lists.js';
import { startProgram } from '../../../helpers/program.js';

const fixture = (name) => new URL(`fixtures/${name}`, import.meta.url);
const SMALL_HEAP = { ...process.env, NODE_OPTIONS: '--max-old-space-size=32' };

async function directoryWith(t, count) {
  const { broker, dataDir } = await openBroker(t);
  const producer = await broker.producer({ stationName: 'jobs' });
  await producer.produceBatch(range(1, count).map((message) => ({ message })));
  await broker.close();
  return dataDir;
}

async function stationIn(t, dataDir) {
  const { broker } = await openBroker(t, { dataDir });
  return { broker, station: await broker.station({ name: 'jobs' }) };
}

const CASES = [
  { death: 'an uncaught error', maxMsgDeliveries: 4 },
  { death: 'an uncaught error', parallelism: 4, healthyMs: 5 },
  { death: 'an unhandled rejection', ordered: 'partition' },
  { death: 'process.exit', maxMsgDeliveries: 1 },
  { death: 'process.exit', way: 'consumeBatch', batchSize: 5, batchMaxTimeToWaitMs: 1 },
  { death: 'a throw', way: 'for await' },
  { death: 'SIGKILL', way: 'for await' },
  { death: 'SIGKILL', count: 8000, deadly: 7000 },
  { death: 'SIGKILL', way: 'pool', parallelism: 4, healthyMs: 5 },
  // One start finds the lease, one the message, and one shows that it kills alone.
  { death: 'SIGKILL', maxMsgDeliveries: 1, mostStarts: 4 },
  { death: 'a late SIGKILL', maxMsgDeliveries: 1 },
  { death: 'abort', parallelism: 4, healthyMs: 5 },
  { death: 'a full heap' },
  { death: 'a full heap', way: 'pool' },
  { death: 'a full heap at once', way: 'pool' },
];

// Each of these spends much of its time waiting for processes to start.
describe('messages that end their process', { concurrency: 3 }, () => {
  for (const given of CASES) {
    const { death, way, healthyMs, count = 20, deadly = 10, mostStarts, ...rest } = given;
    const options = { maxMsgDeliveries: 2, ...rest };
    const details = Object.entries(given).map((entry) => entry.join(': '));

    test(`the deadly message becomes a dead letter, and no other is charged (${details.join(', ')})`, async (t) => {
      const dataDir = await directoryWith(t, count);
      const argument = JSON.stringify({ dataDir, way, options, death, deadly, healthyMs });
      // A core file, where the system writes one, goes with the test's directory.
      const spawning = { cwd: tempDir(t), env: death.includes('heap') ? SMALL_HEAP : process.env };
      const calls = [];
      for (let starts = 1; ; starts++) {
        const { code, stdout, stderr } = await startProgram(t, fixture('deadly.js'), [argument], spawning)
          .exited;
        calls.push(...stdout.split('\n').slice(0, -1));
        if (code === 0) break;
        assert.ok(starts < (mostStarts ?? options.maxMsgDeliveries + 2), `${calls.join()}\n${stderr}`);
      }
      assert.deepEqual(
        calls.filter((call) => !call.startsWith(`${deadly}#`)),
        [],
      );
      const { station } = await stationIn(t, dataDir);
      assert.deepEqual(
        (await station.deadLetters()).map(({ sequence, deliveries }) => [sequence, deliveries]),
        [[deadly, options.maxMsgDeliveries]],
      );
      assert.equal((await station.stats()).groups[0].lag, 0);
    });
  }

  for (const [title, endings] of Object.entries({
    'ending by itself again and again': ['natural', 'natural', 'natural'],
    'being killed once': ['kill'],
    'exiting once': ['exit'],
  })) {
    test(`a process charges no message by ${title}`, async (t) => {
      const dataDir = await directoryWith(t, 1);
      for (const ending of endings)
        assert.equal(
          (await startProgram(t, fixture('interrupted.js'), [dataDir, ending]).exited).stdout,
          '1\n',
        );
      const { broker, station } = await stationIn(t, dataDir);
      const consumer = await broker.consumer({
        stationName: 'jobs',
        consumerName: 'workers',
        maxMsgDeliveries: 1,
      });
      const deliveries = [];
      await consumer.consume((message) => void deliveries.push(message.getDeliveryCount()));
      await consumer.idle();
      assert.deepEqual([deliveries, await station.deadLetters()], [[1], []]);
    });
  }
});
