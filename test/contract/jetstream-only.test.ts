// What docs/jetstream.md lists as different, and what it promises to other NATS clients.
import { test } from 'node:test';
import { connect as dial } from '@nats-io/transport-node';
import { connect } from 'ringstation';
import { defer } from '../helpers/broker.js';
import { skip, startNats } from '../helpers/nats.js';
import { differences } from './jetstream/differences.js';
import { letters } from './jetstream/letters.js';
import { otherClients } from './jetstream/other-clients.js';
import { refusals } from './jetstream/refusals.js';
import { becomes, sceneFor } from './scene.js';

test('only on JetStream', { skip, concurrency: 12 }, async (t) => {
  const server = await startNats();
  defer(t, () => server.stop());
  const warnings = [];
  const logger = { warn: (fields, message) => warnings.push({ ...fields, message }) };
  const open = async (options) => {
    const broker = await connect({
      servers: server.address,
      threads: 1,
      reconnectIntervalMs: 50,
      logger,
      ...options,
    });
    defer(t, () => broker.close({ timeoutMs: 100 }));
    return broker;
  };
  const [broker, second, client] = await Promise.all([
    open({}),
    open({ runPipelines: false }),
    dial({ servers: server.address, reconnect: false }),
  ]);
  defer(t, () => client.close());

  await Promise.all(
    Object.entries({ ...refusals, ...differences, ...letters, ...otherClients }).map(([title, run]) =>
      t.test(title, (t) => run(Object.assign(sceneFor(t, { broker, warnings }), { second, client, server }))),
    ),
  );

  await t.test('a memory station starts again, empty, when its only server has restarted', async (t) => {
    const scene = sceneFor(t, { broker, warnings });
    await scene.station({ storageType: 'memory', retentionType: 'ack_based' });
    await scene.produce(1);
    await scene.attach('add', { inputs: { amount: 0 } });
    await scene.produce(2);
    await scene.attach('double');
    // The group exists first, so that the sink's acks remove nothing.
    await scene.consumer();
    await scene.sink({ toStation: scene.other, consumeFrom: 'beginning' });
    const { consumer, seen } = await scene.consuming();
    await consumer.idle();
    await scene.holds([1, 2], scene.other);
    await server.kill();
    await server.start();
    await scene.produce(3);
    await becomes(() => seen, [1, 2, 6]);
    await scene.holds([1, 2, 6], scene.other);
    await scene.statsBecome({ produced: 1, messages: 0 });
  });
});
