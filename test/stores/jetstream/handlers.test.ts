import assert from 'node:assert/strict';
import { test } from 'node:test';
import { skip } from '../../helpers/nats.js';
import { startProgram } from '../../helpers/program.js';
import { until } from '../../helpers/until.js';
import { joinOwn, numbered } from './support.js';

const DEADLY_APP = new URL('./deadly-app.mjs', import.meta.url);
const MAX_DELIVERIES = 2;

for (const how of ['exit', 'kill']) {
  test(
    `a message that ends the process by ${how} becomes a dead letter, and the rest are handled`,
    { skip },
    async (t) => {
      const { nats, broker } = await joinOwn(t);
      const station = await broker.station({ name: 'jobs' });
      await (
        await broker.producer({ stationName: 'jobs' })
      ).produceBatch(numbered(5).map((message) => ({ message })));
      let [output, code] = ['', undefined];
      for (let start = 0; start < MAX_DELIVERIES + 2 && code !== 0; start++) {
        const outcome = await startProgram(t, DEADLY_APP, [nats.address, how, String(MAX_DELIVERIES)]).exited;
        output += outcome.stdout;
        ({ code } = outcome);
      }
      assert.equal(code, 0);
      assert.deepEqual([...new Set(output.trim().split('\n'))].toSorted(), ['1#1', '2#1', '4#1', '5#1']);
      assert.deepEqual(
        (await station.deadLetters()).map(({ data }) => String(data)),
        ['3'],
      );
    },
  );
}

for (const maxMsgDeliveries of [1, 4]) {
  test(
    `an overdue call that succeeds settles its message, with ${maxMsgDeliveries} deliveries`,
    { skip },
    async (t) => {
      const { broker } = await joinOwn(t);
      const station = await broker.station({ name: 'jobs' });
      const consumer = await broker.consumer({
        stationName: 'jobs',
        consumerName: 'workers',
        maxAckTimeMs: 50,
        maxMsgDeliveries,
      });
      await broker.produce({ stationName: 'jobs', message: 'slow' });
      const [late] = await consumer.fetch({ batchMaxTimeToWaitMs: 20_000 });
      const state = async () => {
        const { deadLetters, groups } = await station.stats();
        return [deadLetters, groups[0].lag, groups[0].retrying].join();
      };
      await until(async () => (await state()) === (maxMsgDeliveries === 1 ? '1,0,0' : '0,1,1'));
      late.ack();
      await until(async () => (await state()) === '0,0,0');
      assert.deepEqual(await consumer.fetch({ batchMaxTimeToWaitMs: 100 }), []);
      await consumer.stop();
      assert.equal((await station.stats()).groups[0].consumers, 0);
    },
  );
}
