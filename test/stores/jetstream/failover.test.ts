import assert from 'node:assert/strict';
import { test } from 'node:test';
import { skip } from '../../helpers/nats.js';
import { until } from '../../helpers/until.js';
import { bare, ELECTIONS_MS, join, ownCluster, SHOUT, sorted, startApp, textsIn } from './support.js';

test(
  'two processes carry on, and lose nothing, while the leader is killed and restarted',
  { skip },
  async (t) => {
    const cluster = await ownCluster(t);
    const options = { servers: cluster.servers, defaults: { station: { replicas: 3 } } };
    const { broker } = await join(t, { ...options, runPipelines: false });
    await broker.station({ name: 'archive' });
    await broker.attachFunction({ stationName: 'orders', name: 'shout', module: SHOUT });
    await broker.attachSink({ stationName: 'orders', name: 'keep', toStation: 'archive' });
    const consumers = [
      { stationName: 'orders', consumerName: 'billing' },
      { stationName: 'orders', consumerName: 'ledger', ordered: 'partition' },
    ];
    const apps = await Promise.all(
      ['a', 'b'].map((prefix) =>
        startApp(t, { options, consumers, produces: { stationName: 'orders', prefix } }),
      ),
    );
    const confirmedBy = (app) => app.events('confirmed').map(({ confirmed }) => `${confirmed}!`);
    const bothHandleNewMessages = async () => {
      const old = new Set(apps.flatMap(confirmedBy));
      const counts = apps.map((app) => confirmedBy(app).length);
      const isAtWork = (app, index) =>
        confirmedBy(app).length > counts[index] + 5 &&
        app.handled('billing').filter(({ handled }) => !old.has(handled)).length > 5;
      await until(() => apps.every(isAtWork), ELECTIONS_MS);
    };
    const { manager } = await bare(t, cluster.servers);
    const stream = await manager.streams.find('ringstation.orders.1.out');
    const replication = async () => (await manager.streams.info(stream).catch(() => undefined))?.cluster;

    await bothHandleNewMessages();
    const leaderName = await until(async () => (await replication())?.leader);
    const leader = cluster.nodes.find(({ name }) => name === leaderName);
    await leader.kill();
    await until(async () => ![undefined, leaderName].includes((await replication())?.leader), ELECTIONS_MS);
    await bothHandleNewMessages();
    await leader.start();
    await until(async () => (await replication())?.replicas?.every(({ current }) => current), ELECTIONS_MS);
    await bothHandleNewMessages();
    await Promise.all(apps.map((app) => app.stopProducing()));

    const confirmed = sorted(apps.flatMap(confirmedBy));
    const handledBy = (group) =>
      new Set(apps.flatMap((app) => app.handled(group).map(({ handled }) => handled)));
    for (const group of ['billing', 'ledger']) {
      await until(() => handledBy(group).size >= confirmed.length, ELECTIONS_MS);
      assert.deepEqual(sorted(handledBy(group)), confirmed);
    }
    const archive = await broker.station({ name: 'archive' });
    await until(async () => (await archive.stats()).messages >= confirmed.length, ELECTIONS_MS);
    for (const name of ['orders', 'archive'])
      assert.deepEqual(sorted(await textsIn(broker, name)), confirmed);
    // An ack that died with the leader may bring a message again, but none is handled before an earlier one.
    for (const app of apps) {
      const firsts = [...new Set(app.handled('ledger').map(({ sequence }) => sequence))];
      assert.deepEqual(
        firsts,
        firsts.toSorted((a, b) => a - b),
      );
    }
  },
);
