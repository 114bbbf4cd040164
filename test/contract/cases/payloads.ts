import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from '../contract.js';
import { becomes, numbers } from '../scene.js';

const AWKWARD = [
  'plain',
  ' leading and trailing ',
  '\ttab\t',
  'line\r\nbreak\n',
  '\r\n\r\n',
  'crème brûlée 日本語 🙂',
  '\ufeffmark\u00a0',
  'nul\0inside\u2028',
  '"quoted"',
  '"',
  'back\\slash',
  'a: b, c',
  '__proto__',
  'constructor',
  'Nats-Msg-Id: same',
  'x\r\nNats-Expected-Stream: other',
  'Nats-Msg-Id',
  'Nats-Rollup',
  'nats-msg-id',
  'Nats\\u002d',
  'Ringstation-Key',
  'ringstation-key',
  'NATS/1.0 503',
  'Status',
  '*.>',
];

/** What a reader, a consumer and the dead letters each make of the station's messages. */
async function everyView(scene, view) {
  const station = await scene.station();
  const consumed = [];
  await (
    await scene.consumer()
  ).consume((message) => {
    consumed.push(view(message.getData(), message.getHeaders(), message.getKey()));
    message.deadLetter('seen');
  });
  const read = (await station.read()).map((message) =>
    view(message.getData(), message.getHeaders(), message.getKey()),
  );
  await scene.statsBecome({ deadLetters: read.length });
  const letters = (await station.deadLetters()).map(({ data, headers, key }) => view(data, headers, key));
  assert.deepEqual(consumed, read);
  assert.deepEqual(letters, read);
  return read;
}

test('bytes, text and JSON values arrive as they were sent, empty ones too', async (scene) => {
  const everyByte = Buffer.from(numbers(256));
  const pairs = [
    [everyByte, everyByte],
    [Buffer.alloc(0), ''],
    ['', ''],
    [new Uint8Array([9, 1, 2, 9]).subarray(1, 3), [1, 2]],
    [new Uint16Array([258]), [2, 1]],
    [new Uint8Array([7]).buffer, [7]],
    ['NATS/1.0\r\n\r\né🙂\r\n', 'NATS/1.0\r\n\r\né🙂\r\n'],
    [{ a: [1, null] }, '{"a":[1,null]}'],
    [0, '0'],
    [false, 'false'],
    [null, 'null'],
  ];
  for (const [message] of pairs) await scene.produce(message);
  assert.deepEqual(
    await everyView(scene, (data) => Buffer.from(data)),
    pairs.map(([, bytes]) => Buffer.from(bytes)),
  );
});

test('messages of maxMessageBytes pass whole among small ones, and one byte more is refused', async (scene) => {
  await scene.station({ maxMessageBytes: 1_000_000 });
  const payloads = numbers(4).map((index) => randomBytes(index % 2 ? 1_000_000 : 10));
  await assert.rejects(scene.produce(Buffer.alloc(1_000_001)), { code: 'MESSAGE_TOO_LARGE' });
  await Promise.all(payloads.map((payload) => scene.produce(payload)));
  const matches = await everyView(scene, (data) => payloads.findIndex((payload) => payload.equals(data)));
  assert.deepEqual(matches, numbers(4));
});

test('any text is a header name or value', async (scene) => {
  const sent = [
    {},
    { '': '' },
    { empty: '' },
    { Case: 'upper', case: 'lower', 7: 'number' },
    { lone: '\ud800' },
    { long: 'é'.repeat(29_000) },
    ...AWKWARD.flatMap((text) => [{ [text]: 'all' }, { name: text, next: 'kept' }]),
  ];
  await scene.send(numbers(sent.length), (index) => ({ headers: sent[index] }));
  assert.deepEqual(
    await everyView(scene, (_data, headers, key) => [Object.entries(headers), key]),
    sent.map((headers) => [Object.entries(headers), undefined]),
  );
});

test('any text is a key', async (scene) => {
  const keys = [...AWKWARD, '\n'.repeat(1024)];
  await scene.send(keys, (key) => ({ producerPartitionKey: key }));
  assert.deepEqual(
    await everyView(scene, (_data, headers, key) => [key, headers]),
    keys.map((key) => [key, {}]),
  );
});

test('any text is a msgId, and no two texts are taken for each other', async (scene) => {
  const ids = [...AWKWARD, 'plain ', ' plain', '"plain "', 'PLAIN', 'é'.repeat(128)];
  const producer = await scene.producer();
  const batch = ids.map((msgId) => ({ message: 0, msgId }));
  for (const duplicate of [false, true]) {
    assert.deepEqual(
      await producer.produceBatch(batch),
      ids.map((_, index) => ({ partition: 1, sequence: index + 1, duplicate })),
    );
  }
});

test('any text is the reason of a dead letter', async (scene) => {
  const station = await scene.station();
  await scene.send(AWKWARD);
  await scene.drain({}, (message) => message.deadLetter(message.getDataAsJson()));
  await becomes(async () => (await station.deadLetters()).map(({ reason }) => reason), AWKWARD);
});

test('a message keeps the time at which it was stored', async (scene) => {
  const station = await scene.station();
  const beforeMs = Date.now();
  await scene.produce(0);
  const afterMs = Date.now();
  const [[read], [fetched]] = [await station.read(), await (await scene.consumer()).fetch()];
  const timeMs = read.getTimeSent().getTime();
  assert.ok(beforeMs - 1 <= timeMs && timeMs <= afterMs + 1, `${beforeMs} ${timeMs} ${afterMs}`);
  assert.equal(fetched.getTimeSent().getTime(), timeMs);
});

test('a message that would be stored changed is refused', async (scene) => {
  const station = await scene.station();
  for (const message of [{ tags: new Set(['a']) }, [NaN], 'half \ud83d'])
    await assert.rejects(scene.produce(message), { code: 'INVALID_MESSAGE' });
  assert.deepEqual(await station.read(), []);
});
