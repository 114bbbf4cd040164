import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect } from 'ringstation';
import { range } from '../../helpers/lists.js';
import { skip } from '../../helpers/nats.js';
import { join, ownCluster, PATIENT, sorted, textsIn } from './support.js';

const ROUNDS = Number(process.env.STARTING_ROUNDS ?? 5);

test(`three brokers start together on a new station of a cluster, ${ROUNDS} times`, { skip }, async (t) => {
  const { servers } = await ownCluster(t, { isFormed: true });
  const defaults = { station: { replicas: 3 } };
  const start = async (broker, server, stationName) => {
    try {
      await broker.produce({ stationName, message: server });
      await broker.consumer({ stationName, consumerName: 'billing' });
    } finally {
      await broker.close();
    }
  };

  let witness;
  for (const round of range(1, ROUNDS)) {
    const stationName = `orders-${round}`;
    const brokers = await Promise.all(
      servers.map((server) => connect({ ...PATIENT, servers: server, defaults })),
    );
    const starts = await Promise.allSettled(
      brokers.map((broker, index) => start(broker, servers[index], stationName)),
    );
    assert.deepEqual(
      starts.flatMap(({ reason }) => reason ?? []),
      [],
    );
    // It comes after the first round, in which the three also make the streams that all stations share.
    witness ??= (await join(t, { servers })).broker;
    assert.deepEqual(sorted(await textsIn(witness, stationName)), sorted(servers));
    const station = await witness.findStation(stationName);
    assert.deepEqual(
      (await station.stats()).groups.map(({ name }) => name),
      ['billing'],
    );
    await station.destroy();
  }
});
