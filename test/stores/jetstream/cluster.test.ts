import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { textOf } from '../../helpers/lists.js';
import { skip } from '../../helpers/nats.js';
import { until } from '../../helpers/until.js';
import { bare, ELECTIONS_MS, fill, join, ownCluster, SHOUT } from './support.js';

describe('a cluster', { skip, concurrency: true }, () => {
  test('that gains its third server late gets the definitions there too', async (t) => {
    const cluster = await ownCluster(t, { count: 2 });
    const { broker } = await join(t, { servers: cluster.servers });
    await fill(broker, 'early', ['1']);
    const { manager } = await bare(t, cluster.servers);
    const catalog = () => manager.streams.info('ringstation_catalog').catch(() => undefined);
    assert.equal((await until(catalog)).config.num_replicas, 2);

    await cluster.grow();
    await until(() => broker.station({ name: 'orders', replicas: 3 }).catch(() => undefined), ELECTIONS_MS);
    await until(
      async () => (await catalog())?.cluster.replicas?.filter(({ current }) => current).length === 2,
      ELECTIONS_MS,
    );
    assert.deepEqual(
      (await broker.stations()).map(({ name }) => name),
      ['early', 'orders'],
    );
  });

  test("that restarts gives a memory station's new messages to its functions and ordered groups", async (t) => {
    const cluster = await ownCluster(t);
    const { broker } = await join(t, { servers: cluster.servers });
    const stationName = 'volatile';
    await broker.station({ name: stationName, storageType: 'memory' });
    const consumer = await broker.consumer({ stationName, consumerName: 'ledger', ordered: 'partition' });
    const seen = [];
    await consumer.consume((message) => void seen.push(textOf(message)));
    for (const name of ['first', 'second']) {
      await broker.attachFunction({ stationName, name, module: SHOUT });
      await fill(broker, stationName, [name]);
      await consumer.idle();
    }

    await Promise.all(cluster.nodes.map((node) => node.kill()));
    await Promise.all(cluster.nodes.map((node) => node.start()));
    await broker.produce({ stationName, message: 'third', ackWaitSec: ELECTIONS_MS / 1000 });
    await until(() => seen.length === 3, ELECTIONS_MS);
    assert.deepEqual(seen, ['first!', 'second!!', 'third!!']);
  });
});
