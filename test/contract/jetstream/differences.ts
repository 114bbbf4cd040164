import assert from 'node:assert/strict';
import { until } from '../../helpers/until.js';
import { becomes, lettersIn, numbers, pick, valueOf } from '../scene.js';

const LARGEST_BYTES = 1024 * 1024 - 8192;
const TOO_LARGE = { code: 'MESSAGE_TOO_LARGE', message: /room for \d+/ };

const padding = (sizeBytes) => ({ headers: { pad: 'x'.repeat(sizeBytes) } });

export const differences = {
  async 'the defaults are what JetStream can give'(scene) {
    const like = { durability: 'write', compression: false, maxMessageBytes: 1_000_000, replicas: 1 };
    assert.deepEqual(pick((await scene.station()).options, like), like);
  },

  async 'the largest messages still become dead letters, with a shorter reason, and are resent'(scene) {
    const station = await scene.station({ maxMessageBytes: LARGEST_BYTES, dlsStation: scene.other });
    const extras = { msgId: '\0'.repeat(256), delayMs: 1 };
    await scene.produce('1'.padEnd(LARGEST_BYTES), { ...padding(1900), ...extras });
    await scene.statsBecome({ messages: 1 });
    await scene.produce(2, padding(59_000));
    const reason = '\0'.repeat(4096);
    await scene.drain({}, (message) => message.deadLetter(reason));
    const letters = await station.deadLetters();
    assert.deepEqual(
      letters.map((letter) => [
        letter.headers.pad.length,
        letter.reason !== '' && reason.startsWith(letter.reason),
      ]),
      [
        [1900, true],
        [59_000, true],
      ],
    );
    await station.resendDeadLetters();
    assert.deepEqual((await scene.drain()).seen, [1, 2]);
  },

  async 'headers that leave no room for a dead letter are refused, and their neighbours are not'(scene) {
    await Promise.all([
      scene.produce(1),
      assert.rejects(scene.produce(2, padding(60_000)), TOO_LARGE),
      assert.rejects(scene.produce('3'.padEnd(1_000_000), padding(43_000)), TOO_LARGE),
      scene.produce(4),
    ]);
    assert.deepEqual(await scene.values(), [1, 4]);
  },

  async 'a batch with such headers is refused whole, in every partition'(scene) {
    await scene.station({ partitionsNumber: 2 });
    const producer = await scene.producer();
    const before = numbers(3).map((value) => ({ message: `${value}`.padEnd(200_000) }));
    for (const oversized of [
      { message: 3, ...padding(60_000) },
      { message: 3, headers: { pad: 'Nats-'.repeat(7000) } },
      { message: '3'.padEnd(1_000_000), ...padding(43_000) },
    ])
      await assert.rejects(producer.produceBatch([...before, oversized, { message: 4 }]), {
        code: 'MESSAGE_TOO_LARGE',
        message:
          /^Nothing was stored, because of the message at index 3\. The key and headers .* room for \d+/,
        mayBeStored: false,
      });
    await producer.produceBatch([{ message: 5, ...padding(59_000) }]);
    assert.deepEqual(await scene.values(), [5]);
  },

  async "a function's output with such headers makes a dead letter"(scene) {
    await scene.attach('pad');
    await scene.send([1, 60_000, 2]);
    await scene.holds([1, 2]);
    const station = await scene.station();
    await becomes(() => lettersIn(station), [['function', 'pad', 60_000]]);
  },

  async 'a msgId is known only in its partition, and apart among delayed messages'(scene) {
    await scene.station({ partitionsNumber: 2 });
    const isDuplicate = async (options) => (await scene.produce(0, { msgId: 'id', ...options })).duplicate;
    assert.equal(await isDuplicate({ producerPartitionNumber: 1 }), false);
    assert.equal(await isDuplicate({ producerPartitionNumber: 2 }), false);
    assert.equal(await isDuplicate({}), true);
    assert.equal(await isDuplicate({ delayMs: 1 }), false);
  },

  async 'a msgId is known for no longer than the age limit, and what expires is not counted'(scene) {
    await scene.station({ retentionValue: 0.1 });
    await scene.consumer();
    await scene.produce(1, { msgId: 'id' });
    await until(async () => !(await scene.produce(1, { msgId: 'id' })).duplicate);
    await scene.statsBecome({ produced: 2, messages: 0, dropped: 0 });
    await scene.groupBecomes({ lag: 0, missed: 0 });
  },

  async 'the memory cap is divided among the partitions, and counts more than payloads'(scene) {
    const options = {
      storageType: 'memory',
      maxMemoryBytes: 40_000,
      partitionsNumber: 2,
      whenFull: 'reject',
    };
    await scene.station(options);
    const produce = (producerPartitionNumber, sizeBytes = 10_000) =>
      scene.produce(Buffer.alloc(sizeBytes), { producerPartitionNumber });
    await produce(1);
    await assert.rejects(produce(1), { code: 'STATION_FULL' });
    await assert.rejects(produce(2, 20_001), { code: 'MESSAGE_TOO_LARGE' });
    await produce(2);
  },

  async 'a message that misses the room of a memory station by a few bytes pushes out no other'(scene) {
    const station = await scene.station({ storageType: 'memory', maxMemoryBytes: 4000, whenFull: 'reject' });
    await scene.produce('1'.padEnd(2000), { msgId: 'a' });
    const { bytes } = await station.stats();
    const fittingLength = 4000 - bytes - (bytes - 2000);
    await assert.rejects(scene.produce('2'.padEnd(fittingLength + 5), { msgId: 'b' }), {
      code: 'STATION_FULL',
    });
    assert.deepEqual(await scene.values(), [1]);
  },

  async 'a delayed message that is larger than its partition is reported, and waits for a larger cap'(scene) {
    const station = await scene.station({ storageType: 'memory', maxMemoryBytes: 4000, partitionsNumber: 2 });
    await scene.produce('1'.padEnd(3000), { delayMs: 1 });
    const { message } = await until(() => scene.warnings().find(({ event }) => event === 'delayed'));
    assert.match(message, /held back.*raise maxMemoryBytes/);
    await station.update({ maxMemoryBytes: 8000 });
    await scene.holds([1]);
  },

  async 'a steady flow of first delayed messages changes the definitions twice'(scene) {
    const producer = await scene.producer();
    const subject = `ringstation_catalog.station.${scene.name}`;
    const replaced = new Set();
    scene.client.subscribe(subject, {
      callback: (_, { headers }) => replaced.add(headers.get('Nats-Expected-Last-Subject-Sequence')),
    });
    await scene.client.flush();
    const sent = [];
    for (const message of numbers(100)) {
      sent.push(producer.produce({ message, delayMs: 3_600_000 }));
      await scene.client.flush();
    }
    await Promise.all(sent);
    await scene.client.flush();
    assert.equal(replaced.size, 2);
  },

  async 'a dlsStation gets a copy from each station that refuses one routed message'(scene) {
    const destinations = [`${scene.name}-a`, `${scene.name}-b`];
    for (const name of destinations) {
      await scene.station({ name, dlsStation: scene.other });
      await scene.enforce('json', { type: 'string' }, name);
    }
    await scene.sink({ headerName: 'to' });
    await scene.produce(1, { headers: { to: destinations.join() } });
    await scene.holds([1, 1], scene.other);
  },

  async 'a dead letter waits for room in its dlsStation'(scene) {
    await scene.station({ name: scene.other, storageType: 'memory', maxMemoryBytes: 15_000 });
    await scene.station({ dlsStation: scene.other });
    for (const value of [1, 2]) await scene.produce(`${value}`.padEnd(10_000));
    await scene.consuming({}, (message) => message.deadLetter('buried'));
    await scene.statsBecome({ deadLetters: 2 });
    await scene.groupBecomes({ lag: 1 });
    const { seen } = await scene.consuming({ stationName: scene.other });
    await becomes(() => seen, [1, 2]);
    await scene.groupBecomes({ lag: 0 });
  },

  async 'a handler that feeds its own full station waits until the cap is raised'(scene) {
    const station = await scene.station({ storageType: 'memory', maxMemoryBytes: 15_000 });
    await scene.produce('1'.padEnd(10_000));
    const { seen } = await scene.consuming(
      {},
      (message, context) =>
        valueOf(message) === 1 && context.produce({ stationName: scene.name, message: '2'.padEnd(10_000) }),
    );
    await becomes(() => seen, [1]);
    await scene.drain({ consumerName: 'witness' });
    assert.deepEqual(await scene.values(), [1]);
    await station.update({ maxMemoryBytes: 30_000 });
    await becomes(() => seen, [1, 2]);
  },

  async 'another broker shares memory stations, options and schemas, and its functions run here'(scene) {
    const { second, name } = scene;
    const station = await scene.station({ storageType: 'memory' });
    const producer = await second.producer({ stationName: name });
    await scene.attach('double');
    await producer.produce({ message: 1 });
    await scene.holds([2]);
    const theirs = await second.station({ name });
    assert.deepEqual((await theirs.read()).map(valueOf), [2]);
    const processedAt = async (view) => (await view.stats()).functions[0].processed;
    await becomes(async () => [await processedAt(station), await processedAt(theirs)], [1, 0]);

    await scene.enforce('json', { type: 'number' });
    await becomes(() => theirs.options.schemaName, name);
    await assert.rejects(producer.produce({ message: [] }), { code: 'SCHEMA_VIOLATION' });
  },

  async 'a purge and a destroy reach the consumers of another broker'(scene) {
    const station = await scene.station();
    await scene.send(numbers(5));
    const consumer = await scene.second.consumer({
      stationName: scene.name,
      consumerName: 'group',
      ordered: 'partition',
    });
    const seen = [];
    await consumer.consume((message) => seen.push(valueOf(message)) === 1 && message.delay(1e6));
    await scene.groupBecomes({ retrying: 1, consumers: 0 });
    await station.purge();
    await scene.produce(5);
    await becomes(() => seen, [0, 5]);
    await Promise.all([assert.rejects(consumer.done, { code: 'STATION_DESTROYED' }), station.destroy()]);
  },
};
