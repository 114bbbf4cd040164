import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { skip } from '../../helpers/nats.js';
import { fill, join, joinOwn, numbered, SHOUT, textsIn } from './support.js';

const LONG = { timeoutMs: 60_000 };

describe('close() on JetStream', { skip, concurrency: true }, () => {
  test('lets functions and sinks finish what the broker has accepted', async (t) => {
    const { broker, nats } = await joinOwn(t);
    await broker.attachSink({ stationName: 'middle', name: 'keep', toStation: 'archive' });
    await broker.attachSink({ stationName: 'orders', name: 'pass', toStation: 'middle' });
    await broker.attachFunction({ stationName: 'orders', name: 'shout', module: SHOUT });
    await fill(broker, 'orders', numbered(3));
    await broker.close(LONG);
    const { broker: reader } = await join(t, { servers: nats.address, runPipelines: false });
    assert.deepEqual(await textsIn(reader, 'archive'), ['1!', '2!', '3!']);
  });

  test('does not wait for a sink whose destination is full', async (t) => {
    const { broker } = await joinOwn(t);
    await broker.station({ name: 'small', storageType: 'memory', maxMemoryBytes: 1000 });
    await broker.attachSink({ stationName: 'orders', name: 'keep', toStation: 'small' });
    await fill(broker, 'orders', numbered(20));
    const startMs = performance.now();
    await broker.close(LONG);
    assert.ok(performance.now() - startMs < 8000);
  });
});
