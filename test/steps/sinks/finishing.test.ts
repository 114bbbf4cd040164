import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { openBroker } from '../../helpers/broker.js';
import { attachGate } from '../../helpers/gate.js';
import { attachStep, numbers, send, valuesIn, withSink } from './stations.js';

const storedIn = async (t, dataDir, name) => {
  const { broker } = await openBroker(t, { dataDir, readOnly: true });
  return (await (await broker.findStation(name)).read({ limit: Infinity })).map((message) =>
    message.getDataAsJson(),
  );
};

test('close() lets functions and sinks finish what the broker has accepted', async (t) => {
  const first = await openBroker(t);
  await withSink(first.broker, 'in', { toStation: 'middle' });
  await withSink(first.broker, 'middle', { toStation: 'out' });
  await attachStep(first.broker, 'middle', 'double');
  await first.broker.close();

  const { broker, dataDir } = await openBroker(t, { dataDir: first.dataDir });
  for (const message of numbers(50)) void broker.produce({ stationName: 'in', message, asyncProduce: true });
  await broker.close();
  assert.deepEqual(
    await storedIn(t, dataDir, 'out'),
    numbers(50).map((value) => 2 * value),
  );
});

test('close() does not wait for a sink whose destination is full', async (t) => {
  const { broker, dataDir } = await openBroker(t);
  await broker.station({ name: 'out', maxBacklog: 2 });
  await withSink(broker, 'in', { toStation: 'out' });
  await send(broker, 'in', numbers(10));
  await broker.close({ timeoutMs: Infinity });
  assert.deepEqual(await storedIn(t, dataDir, 'out'), [0, 1]);
});

test('close() leaves a function that is still at work at its deadline to the next opening', async (t) => {
  const { broker, dataDir } = await openBroker(t);
  const gate = await attachGate(t, broker, 'in');
  await send(broker, 'in', [1]);
  await broker.close({ timeoutMs: 100 });
  gate.open();
  const reopened = (await openBroker(t, { dataDir })).broker;
  await reopened.idle();
  assert.deepEqual(await valuesIn(reopened, 'in'), [1]);
});

for (const isReopened of [false, true]) {
  test(`guarantee 9: a sink that has been idle runs while the app thread is blocked${isReopened ? ', after a restart' : ''}`, async (t) => {
    let { broker, dataDir } = await openBroker(t);
    await withSink(broker, 'in', { toStation: 'out' });
    if (isReopened) {
      await broker.close();
      ({ broker } = await openBroker(t, { dataDir }));
    }
    const arrived = new Int32Array(new SharedArrayBuffer(4));
    const consumer = await broker.consumer({ stationName: 'out', consumerName: 'bell' });
    await consumer.consume({ module: new URL('./fixtures/bell.js', import.meta.url), inputs: arrived });
    const producer = await broker.producer({ stationName: 'in' });
    // Longer than a sink lingers after its last message.
    await sleep(300);
    const produced = producer.produce({ message: 'x' });
    Atomics.wait(arrived, 0, 0, 20_000);
    assert.equal(arrived[0], 1);
    await produced;
  });
}
