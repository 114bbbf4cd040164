// What docs/jetstream.md lists as different, and what it promises to other NATS clients.
import { test } from 'node:test';
import { connect as dial } from '@nats-io/transport-node';
import { connect } from 'ringstation';
import { defer } from '../support/broker.js';
import { skip, startNats } from '../support/nats.js';
import { differences } from './jetstream/differences.js';
import { otherClients } from './jetstream/other-clients.js';
import { refusals } from './jetstream/refusals.js';
import { sceneFor } from './scene.js';

test('only on JetStream', { skip, concurrency: 12 }, async (t) => {
  const server = await startNats();
  defer(t, () => server.stop());
  const warnings = [];
  const logger = { warn: (fields, message) => warnings.push({ ...fields, message }) };
  const open = async (options) => {
    const broker = await connect({ servers: server.address, threads: 1, logger, ...options });
    defer(t, () => broker.close({ timeoutMs: 100 }));
    return broker;
  };
  const [broker, second, client] = await Promise.all([
    open({}),
    open({ runPipelines: false }),
    dial({ servers: server.address }),
  ]);
  defer(t, () => client.close());

  await Promise.all(
    Object.entries({ ...refusals, ...differences, ...otherClients }).map(([title, run]) =>
      t.test(title, (t) => run(Object.assign(sceneFor(t, { broker, warnings }), { second, client, server }))),
    ),
  );
});
