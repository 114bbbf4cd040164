import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { memphis } from 'ringstation';
import {
  assertRefused,
  batchOf,
  openStation,
  readValues,
  valuesOf,
} from '../stores/local/station/helpers.js';
import { defer } from '../helpers/broker.js';
import { textOf } from '../helpers/lists.js';

async function connectMemphis(t) {
  const connection = await memphis.connect({ dataDir: false, accountId: 1, suppressLogs: true, keyFile: '' });
  defer(t, () => memphis.close());
  return connection;
}

test('before connect, memphis says that it is not connected', async () => {
  assert.equal(memphis.isConnected(), false);
  await assertRefused(memphis.station({ name: 'orders' }), 'CLOSED', /memphis\.connect\(\)/);
  await memphis.close();
});

test('a program in the style of the Memphis SDK runs', async (t) => {
  const connection = await connectMemphis(t);
  const station = await memphis.station({
    name: 'orders',
    retentionType: memphis.retentionTypes.MESSAGES,
    retentionValue: 10,
    storageType: connection.storageTypes.MEMORY,
    replicas: 1,
    idempotencyWindowMs: 0,
    schemaName: '',
    dlsStation: '',
    timeoutRetry: 5,
  });
  const producer = await connection.producer({
    stationName: 'orders',
    producerName: 'shop',
    genUniqueSuffix: false,
  });
  const headers = memphis.headers();
  headers.add('trace', 'abc');
  await producer.produce({
    message: Buffer.from('1'),
    headers,
    msgId: null,
    producerPartitionKey: null,
    producerPartitionNumber: -1,
  });

  const consumer = await memphis.consumer({
    stationName: 'orders',
    consumerName: 'billing',
    consumerGroup: '',
    startConsumeFromSequence: 1,
    lastMessages: -1,
    consumerPartitionKey: null,
    consumerPartitionNumber: -1,
  });
  consumer.setContext({ tenant: 7 });
  const [message, context] = await once(consumer, 'message');
  assert.deepEqual(
    [message.getDataAsJson(), { ...message.getHeaders() }, context],
    [1, { trace: 'abc' }, { tenant: 7 }],
  );
  message.ack();
  await Promise.all([producer.destroy(), consumer.destroy()]);
  await station.destroy();
  await memphis.close();
  assert.equal(memphis.isConnected(), false);
});

test('a message that looks like an unset option is still a message', async (t) => {
  await connectMemphis(t);
  for (const message of [-1, null, ''])
    await memphis.produce({ stationName: 'orders', producerName: '', message });
  const messages = await (await memphis.station({ name: 'orders' })).read();
  assert.deepEqual(messages.map(textOf), ['-1', 'null', '']);
});

test("lastMessages may stand beside the SDK's default start", async (t) => {
  await connectMemphis(t);
  await (await memphis.producer({ stationName: 'orders' })).produceBatch(batchOf([1, 2, 3], { msgId: '' }));
  const options = {
    stationName: 'orders',
    consumerName: 'billing',
    startConsumeFromSequence: 1,
    lastMessages: 1,
  };
  assert.deepEqual(valuesOf(await memphis.fetchMessages(options)), [3]);
});

test("the SDK's spellings are refused by the plain connect", async (t) => {
  const { broker, station, producer } = await openStation(t);
  await assertRefused(producer.produce({ message: 1, producerPartitionNumber: -1 }), 'INVALID_OPTION');
  await assertRefused(broker.producer({ stationName: 'orders', genUniqueSuffix: true }), 'INVALID_OPTION');
  assert.deepEqual(await readValues(station), []);
});
