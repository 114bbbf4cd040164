import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { isAtLeast } from '../../helpers/nats.js';

const MAX_PAYLOAD_BYTES = 1024 * 1024;

const unsupported = (word) => ({ code: 'UNSUPPORTED', message: new RegExp(`cannot give .*${word}.*: \\w+`) });

/** The last option of each is the one to blame. */
const REFUSED = [
  { durability: 'fsync' },
  ...(isAtLeast('2.10') ? [] : [{ compression: true }]),
  { tieredStorageEnabled: true },
  { maxBacklog: 10 },
  { maxIdempotencyKeys: 10 },
  { replicas: 3 },
  { maxMessageBytes: MAX_PAYLOAD_BYTES - 8191 },
  { whenFull: 'dropNewest' },
  { whenFull: 'dropWrite' },
  { storageType: 'memory', retentionType: 'messages', retentionValue: 5, whenFull: 'wait' },
  { storageType: 'memory', retentionType: 'bytes', retentionValue: 5000, whenFull: 'reject' },
  { retentionValue: 0.05 },
  { idempotencyWindowMs: 50 },
  { retentionValue: 1, idempotencyWindowMs: 2000 },
];

async function refusesOptions(scene, { storageType = 'disk', ...options }) {
  const refusal = unsupported(Object.keys(options).at(-1));
  await assert.rejects(scene.station({ storageType, ...options }), refusal);
  assert.equal(await scene.broker.findStation(scene.name), undefined);
  const station = await scene.station({ storageType });
  const before = station.options;
  await assert.rejects(station.update(options), refusal);
  assert.deepEqual(station.options, before);
}

export const refusals = {
  ...Object.fromEntries(
    REFUSED.map((options) => [
      `${inspect(options, { breakLength: Infinity })} is refused, for a new station and in an update`,
      (scene) => refusesOptions(scene, options),
    ]),
  ),

  async 'compact and archived reads are refused'(scene) {
    const station = await scene.station();
    await assert.rejects(station.compact(), unsupported('compact'));
    await assert.rejects(station.read({ archived: true }), unsupported('archived'));
  },

  async "'ack_based' retention cannot be turned on or off"(scene) {
    const queue = await scene.station({ name: scene.other, retentionType: 'ack_based' });
    await assert.rejects(
      (await scene.station()).update({ retentionType: 'ack_based' }),
      unsupported('ack_based'),
    );
    await assert.rejects(queue.update({ retentionType: 'message_age_sec' }), unsupported('ack_based'));
  },

  async 'an ordered at-most-once group is refused'(scene) {
    const consumer = scene.consumer({ ordered: 'key', deliveryStrategy: 'atMostOnce' });
    await assert.rejects(consumer, unsupported('atMostOnce'));
    await scene.statsBecome({ groups: [] });
  },

  async 'a schema that does not fit in max_payload is refused'({ broker, name }) {
    const schemaContent = { description: '"'.repeat(300_000) };
    await assert.rejects(
      broker.createSchema({ schemaName: name, schemaType: 'json', schemaContent }),
      unsupported('schema'),
    );
    assert.ok((await broker.schemas()).every((schema) => schema.name !== name));
  },
};
