import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { describe, test } from 'node:test';
import { nkeys } from '@nats-io/transport-node';
import { connect } from 'ringstation';
import { commandOn, outputOf } from '../../cli/scene.js';
import { tempDir } from '../../helpers/broker.js';
import { freePort, skip } from '../../helpers/nats.js';
import { until } from '../../helpers/until.js';
import { fill, handledBy, join, joinOwn, ownNats, PATIENT } from './support.js';

const seedOf = (keys) => Buffer.from(keys.getSeed()).toString();
const encoded = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

function jwtOf(keys, issuer, nats) {
  const claims = {
    iat: 1,
    iss: issuer.getPublicKey(),
    sub: keys.getPublicKey(),
    nats: { ...nats, version: 2 },
  };
  const signed = `${encoded({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encoded(claims)}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
}

/** The config of a server that an operator runs, and the creds file of a user there. */
function operated(t) {
  const [operator, system, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
  const user = nkeys.createUser();
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 };
  const config = `
    operator: "${jwtOf(operator, operator, { type: 'operator' })}"
    system_account: ${system.getPublicKey()}
    authorization { timeout: 30 }
    resolver: MEMORY
    resolver_preload {
      ${system.getPublicKey()}: "${jwtOf(system, operator, { type: 'account' })}"
      ${account.getPublicKey()}: "${jwtOf(account, operator, { type: 'account', limits })}"
    }`;
  const block = (title, text) => `-----BEGIN ${title}-----\n${text}\n------END ${title}------\n\n`;
  const credsFile = joinPath(tempDir(t), 'user.creds');
  const userJwt = jwtOf(user, account, { type: 'user', ...unlimited });
  writeFileSync(credsFile, block('NATS USER JWT', userJwt) + block('USER NKEY SEED', seedOf(user)));
  return { config, credsFile };
}

/** A hub without JetStream, and a leaf node that has it, in the domain "edge". */
async function hubAndLeaf(t) {
  const address = `127.0.0.1:${await freePort()}`;
  const hub = await ownNats(t, { jetstream: false, config: `leafnodes { listen: "${address}" }` });
  const config = `server_name: leaf\nleafnodes { remotes: [{ url: "nats://${address}" }] }`;
  return { hub, leaf: await ownNats(t, { settings: 'domain: edge', config }) };
}

async function assertDelivers(broker) {
  const handled = await handledBy(broker, 'orders');
  await fill(broker, 'orders', ['1']);
  await until(() => handled.length === 1);
  await broker.idle();
}

async function assertMemoryStationReturns(broker, server) {
  await broker.station({ name: 'volatile', storageType: 'memory' });
  const handled = await handledBy(broker, 'volatile');
  await server.kill();
  await server.start();
  await broker.produce({ stationName: 'volatile', message: 'after', ackWaitSec: 25 });
  await until(() => handled.includes('after'));
}

describe('hosted NATS and leaf nodes', { skip, concurrency: 3 }, () => {
  test('a creds file works, in a program and on the command line', async (t) => {
    const { config, credsFile } = operated(t);
    const { broker, nats } = await joinOwn(t, { config }, { credsFile });
    await assertDelivers(broker);
    const cli = commandOn(t, ['--servers', nats.address, '--creds-file', credsFile]);
    assert.equal(await outputOf(cli('tail orders')), '1\n');
    for (const [path, message] of [
      [`${credsFile}-absent`, /ENOENT/],
      [import.meta.filename, /no JWT and seed/],
    ])
      await assert.rejects(connect({ servers: nats.address, credsFile: path }), {
        code: 'AUTH_FAILED',
        message,
      });
  });

  test('an NKey works, and a wrong one is refused without being shown', async (t) => {
    const user = nkeys.createUser();
    const config = `authorization { timeout: 30, users: [{ nkey: ${user.getPublicKey()} }] }`;
    const nkeySeed = seedOf(user);
    const { broker, nats } = await joinOwn(t, { config }, { nkeySeed });
    await assertDelivers(broker);
    const cli = commandOn(t, ['--servers', nats.address], { RINGSTATION_NATS_NKEY_SEED: nkeySeed });
    assert.equal(await outputOf(cli('tail orders')), '1\n');
    for (const [options, code] of [
      [{ nkeySeed: seedOf(nkeys.createUser()) }, 'AUTH_FAILED'],
      [{ nkeySeed: `SUA${'A'.repeat(55)}` }, 'AUTH_FAILED'],
      [{ nkeySeed: nkeySeed.slice(0, -1) }, 'INVALID_OPTION'],
      [{ nkeySeed, connectionToken: 'token' }, 'INVALID_OPTION'],
    ])
      await assert.rejects(connect({ ...PATIENT, servers: nats.address, ...options }), {
        code,
        message: /^(?!.*SU[A-Z2-7]{9})/,
      });
  });

  test("a domain's JetStream is used through another server, also after it has restarted", async (t) => {
    const { hub, leaf } = await hubAndLeaf(t);
    const options = { servers: hub.address, domain: 'edge' };
    const { broker } = await until(() =>
      join(t, options).catch((error) => assert.equal(error.code, 'JETSTREAM_UNAVAILABLE')),
    );
    await assertDelivers(broker);
    await assertMemoryStationReturns(broker, leaf);
    await assert.rejects(join(t, { ...options, domain: 'other' }), {
      code: 'JETSTREAM_UNAVAILABLE',
      message: /domain "other"/,
    });
  });

  test('a lone leaf node is no cluster, so its memory stations come back after a restart', async (t) => {
    const { leaf } = await hubAndLeaf(t);
    const { broker } = await join(t, { servers: leaf.address });
    await assertMemoryStationReturns(broker, leaf);
    await assert.rejects(broker.station({ name: 'orders', replicas: 3 }), { code: 'UNSUPPORTED' });
  });
});
