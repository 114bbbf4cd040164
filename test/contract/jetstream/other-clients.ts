import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createConnection } from 'node:net';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { headers } from '@nats-io/transport-node';
import { defer } from '../../helpers/broker.js';
import { sorted } from '../../helpers/lists.js';
import { becomes, numbers, pick, valueOf } from '../scene.js';

function publish({ client }, subject, text, { msgID = '', ...fields } = {}) {
  const block = headers();
  for (const [name, values] of Object.entries(fields))
    for (const value of [values].flat()) block.append(name, value);
  return jetstream(client).publish(subject, text, { msgID, headers: block });
}

/** The first message of the stream that has this subject, through a consumer of the client's own. */
async function firstAt({ client }, subject) {
  const stream = await (await jetstreamManager(client)).streams.find(subject);
  const message = await (await jetstream(client).consumers.get(stream)).next();
  const fields = Object.fromEntries([...message.headers].map(([name, [value]]) => [name, value]));
  return { stream, text: message.string(), fields };
}

/** Header blocks that the official client would refuse to write. */
const MALFORMED = [
  'no colon',
  ': no name',
  'bad name: x',
  'Ringstation-Key: "unclosed',
  'Ringstation-Headers: {',
  'Ringstation-Headers: [1]',
  'Ringstation-Headers: {"a":1}',
  'Ringstation-Headers: null',
  'Ringstation-Schema: -1',
  'Ringstation-Schema: 999',
  'Ringstation-Schema: 1e99',
  'Ringstation-Time: Infinity',
  'Ringstation-Time: -5',
  'Ringstation-Letter: {',
  'Ringstation-Due: 99999999999999',
  'Ringstation-Trail: ,,',
  'bytes: \xff\xfe',
].map((line) => `NATS/1.0\r\n${line}\r\n\r\n`);

export const otherClients = {
  async 'a NATS client reads the payload as it is, and the rest as headers'(scene) {
    const name = `${scene.name}.eu`;
    await scene.station({ name, partitionsNumber: 4 });
    const options = { stationName: name, msgId: 'id', producerPartitionKey: 'a', headers: { trace: 'é 1' } };
    await scene.produce('crème', options);
    const { stream, ...message } = await firstAt(scene, `ringstation.${scene.name}=eu.4.out`);
    assert.match(stream, new RegExp(`^ringstation_${scene.name}=eu_4_\\w+$`));
    assert.deepEqual(message, {
      text: 'crème',
      fields: { 'Nats-Msg-Id': 'id', 'Ringstation-Id': '=', 'Ringstation-Key': 'a', trace: 'é 1' },
    });
  },

  async 'a NATS client reads awkward keys and headers as JSON'(scene) {
    await scene.produce('', { producerPartitionKey: ' a\n', headers: { 'two words': 'Nats-Msg-Id: x' } });
    const { fields } = await firstAt(scene, `ringstation.${scene.name}.1`);
    assert.equal(JSON.parse(fields['Ringstation-Key']), ' a\n');
    assert.deepEqual(JSON.parse(fields['Ringstation-Headers']), { 'two words': 'Nats-Msg-Id: x' });
  },

  async 'a NATS client reads dead letters, delayed messages and trails'(scene) {
    await scene.sink({ toStation: scene.other });
    await scene.produce(1);
    await scene.bury();
    await scene.produce(2, { delayMs: 3_600_000 });
    await scene.holds([1], scene.other);
    const letter = await firstAt(scene, `ringstation.${scene.name}.dead`);
    const like = {
      kind: 'poison',
      group: 'group',
      reason: 'buried',
      deliveries: 1,
      partition: 1,
      sequence: 1,
    };
    assert.deepEqual(pick(JSON.parse(letter.fields['Ringstation-Letter']), like), like);
    const copy = await firstAt(scene, `ringstation.${scene.other}.1.out`);
    assert.equal(copy.fields['Ringstation-Trail'], scene.name);
    const { streams } = await jetstreamManager(scene.client);
    const delayed = await streams.getMessage(await streams.find(`ringstation.${scene.name}.delayed`), {
      seq: 1,
    });
    assert.ok(Number(delayed.header.get('Ringstation-Due')) > Date.now());
  },

  async 'what a NATS client publishes is consumed, with its key, headers and id'(scene) {
    await scene.station();
    const subject = `ringstation.${scene.name}.1`;
    scene.client.publish(subject);
    await publish(scene, subject, 'full', { msgID: 'id', 'Ringstation-Key': 'k', tag: ['a', 'b'] });
    assert.deepEqual(await scene.produce(0, { msgId: 'id' }), { partition: 1, sequence: 2, duplicate: true });
    const seen = [];
    await (
      await scene.consumer()
    ).consume((m) => void seen.push([`${m.getData()}`, m.getKey(), m.getHeaders()]));
    await becomes(
      () => seen,
      [
        ['', undefined, {}],
        ['full', 'k', { tag: 'a, b' }],
      ],
    );
  },

  async 'what a NATS client publishes passes the functions, and not the schema'(scene) {
    await scene.enforce('json', { type: 'string' });
    await scene.attach('double');
    await publish(scene, `ringstation.${scene.name}.1`, '21');
    await scene.holds([42]);
  },

  async 'a NATS client cannot store a message that is too large to become a dead letter'(scene) {
    const station = await scene.station();
    const [subject, largestBytes] = [`ringstation.${scene.name}.1`, 1024 * 1024 - 4096];
    const store = async (sizeBytes) =>
      (await scene.client.request(subject, '1'.padEnd(sizeBytes), { timeout: 30_000 })).json();
    assert.match((await store(largestBytes + 1)).error.description, /size exceeds/);
    await store(largestBytes);
    await scene.bury();
    assert.equal((await station.deadLetters())[0].data.length, largestBytes);
  },

  async "a delayed message's malformed time and partition are ignored"(scene) {
    await scene.produce(0, { delayMs: 1 });
    const malformed = [
      { 'Ringstation-Partition': '2' },
      { 'Ringstation-Partition': '-1' },
      { 'Ringstation-Partition': '0.5' },
      { 'Ringstation-Due': 'Infinity' },
    ];
    for (const [index, fields] of malformed.entries())
      await publish(scene, `ringstation.${scene.name}.delayed`, `${index + 1}`, fields);
    await becomes(async () => sorted(await scene.values()), numbers(5));
  },

  async 'malformed headers stop no reader, consumer, function or sink'(scene) {
    const [station, last] = [await scene.station(), `${scene.name}-last`];
    await scene.sink({ toStation: scene.other });
    await scene.attach('add', { stationName: scene.other, inputs: { amount: 0 } });
    await scene.sink({ stationName: scene.other, toStation: last });
    const socket = createConnection(scene.server.port, '127.0.0.1');
    defer(scene.t, () => socket.destroy());
    await once(socket, 'data');
    socket.write('CONNECT {"headers":true,"verbose":false}\r\n');
    const blocks = [...MALFORMED, 'not a header block', 'NATS/1.0 404 No Messages\r\n\r\n'];
    const startMs = Date.now();
    for (const [index, block] of blocks.entries()) {
      const whole = `${block}${index}`;
      socket.write(
        `HPUB ringstation.${scene.name}.1 ${block.length} ${whole.length}\r\n${whole}\r\n`,
        'latin1',
      );
    }
    const all = numbers(blocks.length);
    await scene.holds(all, last);

    const describe = (message) => [
      valueOf(message),
      String(message.getDataDeserialized()),
      Object.values(message.getHeaders()).every((value) => typeof value === 'string'),
      message.getTimeSent().getTime() >= startMs - 1,
    ];
    const expected = all.map((value) => [value, `${value}`, true, true]);
    assert.deepEqual((await station.read()).map(describe), expected);
    const described = [];
    await scene.drain({ ordered: 'key' }, (message) => {
      described.push(describe(message));
      message.deadLetter('buried');
    });
    assert.deepEqual(described, expected);
    assert.equal(await station.resendDeadLetters(), all.length);
    assert.deepEqual((await scene.drain()).seen, all);
  },
};
