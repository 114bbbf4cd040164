import assert from 'node:assert/strict';
import { test } from 'node:test';
import { skip } from '../../helpers/nats.js';
import { until } from '../../helpers/until.js';
import {
  bare,
  ELECTIONS_MS,
  fill,
  handledBy,
  join,
  numbered,
  ownCluster,
  sorted,
  textsIn,
} from './support.js';

test('on three replicas', { skip }, async (t) => {
  const cluster = await ownCluster(t, { isFormed: true });
  const defaults = { station: { replicas: 3 } };
  const { broker } = await join(t, { servers: cluster.servers, defaults });

  await t.test('one msgId twice in a batch is stored once, and both learn its sequence', async () => {
    const producer = await broker.producer({ stationName: 'twice' });
    const results = await producer.produceBatch(['a', 'a', 'b'].map((msgId) => ({ message: msgId, msgId })));
    assert.deepEqual(
      results.map(({ sequence, duplicate }) => [sequence, duplicate]),
      [
        [1, false],
        [1, true],
        [2, false],
      ],
    );
    assert.deepEqual(await textsIn(broker, 'twice'), ['a', 'b']);
  });

  await t.test('every message of a pull arrives at its first delivery', async (t) => {
    const { manager } = await bare(t, cluster.servers);
    const handled = await handledBy(broker, 'pulled');
    for (const text of numbered(20)) {
      await fill(broker, 'pulled', [text]);
      await until(() => handled.includes(text));
    }
    const [{ delivered }] = await manager.consumers
      .list(await manager.streams.find('ringstation.pulled.1'))
      .next();
    assert.equal(delivered.consumer_seq, 20);
  });

  await t.test('a full memory station takes every message once it has room', async () => {
    await broker.station({ name: 'small', storageType: 'memory', maxMemoryBytes: 10_000 });
    const texts = numbered(12).map((text) => text.padEnd(3000));
    const producer = await broker.producer({ stationName: 'small' });
    const produce = (message, ackWaitSec) => producer.produce({ message, msgId: message.trim(), ackWaitSec });
    for (const text of texts.slice(0, 3)) await produce(text, 60);
    await assert.rejects(produce(texts[3], 0.5), { code: 'PRODUCE_TIMEOUT' });
    const handled = await handledBy(broker, 'small');
    await Promise.all(texts.slice(3).map((text) => produce(text, 60)));
    await until(() => handled.length >= texts.length);
    assert.deepEqual(sorted(handled), sorted(texts));
  });

  await t.test('a message is confirmed once although both followers stall', async (t) => {
    const { manager } = await bare(t, cluster.servers);
    await broker.station({ name: 'stalled' });
    const { leader } = (await manager.streams.info(await manager.streams.find('ringstation.stalled.1')))
      .cluster;
    const { address } = cluster.nodes.find(({ name }) => name === leader);
    const { broker: near } = await join(t, { servers: address, defaults });
    const producer = await near.producer({ stationName: 'stalled' });
    const { connection } = await bare(t, address);

    const tries = connection.subscribe('ringstation.stalled.1');
    await connection.flush();

    const followers = cluster.nodes.filter(({ name }) => name !== leader);
    for (const { child } of followers) child.kill('SIGSTOP');
    const outcome = producer
      .produce({ message: 'x', ackWaitSec: ELECTIONS_MS / 1000 })
      .catch((error) => error);
    await until(() => tries.getReceived() > 1);
    await connection.flush();
    for (const { child } of followers) child.kill('SIGCONT');
    assert.deepEqual(await outcome, { partition: 1, sequence: 1, duplicate: false });
    assert.deepEqual(await textsIn(near, 'stalled'), ['x']);
  });
});
