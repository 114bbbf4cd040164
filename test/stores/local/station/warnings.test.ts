import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../../../helpers/until.js';
import { batchOf, drain, openStation, range, runProgram } from './helpers.js';

const COUNT = 200;

async function deadLetterAllButOne(consumer) {
  await consumer.consume((message) => message.getSequenceNumber() > 1 && message.deadLetter('bad'));
  await consumer.idle();
}

for (const { what, options, pattern, act } of [
  { what: 'drops by dropOldest', options: { maxBacklog: 1, whenFull: 'dropOldest' }, pattern: /dropped/ },
  { what: 'drops by dropNewest', options: { maxBacklog: 1, whenFull: 'dropNewest' }, pattern: /dropped/ },
  { what: 'drops by dropWrite', options: { maxBacklog: 1, whenFull: 'dropWrite' }, pattern: /dropped/ },
  { what: 'expiries', options: { retentionType: 'messages', retentionValue: 1 }, pattern: /"billing"/ },
  { what: 'dead letters', pattern: /dead letter/, act: deadLetterAllButOne },
]) {
  test(`guarantee 4: ${what} are reported at once, and then summed up`, async (t) => {
    const { broker, producer, join, warnings } = await openStation(t, { storageType: 'memory', ...options });
    const consumer = await join();
    for (const message of range(0, COUNT)) await producer.produce({ message });
    await act?.(consumer);
    await until(() => warnings.length > 0);
    await broker.close();
    const reports = warnings.filter(({ message }) => pattern.test(message));
    assert.equal(
      reports.reduce((total, { count }) => total + count, 0),
      COUNT,
      JSON.stringify(warnings),
    );
    assert.ok(reports.every(({ station }) => station === 'orders'));
    assert.ok(warnings.length < 10, `${warnings.length} warnings`);
  });
}

test('messages that expire after they were handled cause no warning', async (t) => {
  const { broker, station, producer, join, warnings } = await openStation(t);
  await producer.produceBatch(batchOf(range(1, 10)));
  await drain(await join());
  await station.update({ retentionType: 'messages', retentionValue: 1 });
  await station.compact();
  await broker.close();
  assert.deepEqual(warnings, []);
});

test('messages that expire before any group exists are reported', async (t) => {
  const { broker, producer, warnings } = await openStation(t, {
    retentionType: 'messages',
    retentionValue: 1,
  });
  await producer.produceBatch(batchOf(range(1, 10)));
  await broker.close();
  assert.deepEqual(
    warnings.map(({ station, count }) => ({ station, count })),
    [{ station: 'orders', count: 9 }],
  );
});

test('a repeated mistake in the options does not flood the log', async (t) => {
  const { broker, warnings } = await openStation(t);
  for (const maxBacklog of range(1, COUNT)) await broker.station({ name: 'orders', maxBacklog });
  assert.ok(warnings.length >= 1 && warnings.length < 10, `${warnings.length} warnings`);
});

for (const ending of ['close', 'a natural exit']) {
  test(`by default warnings go to stderr, the last ones at ${ending}`, async (t) => {
    const { code, stdout, stderr } = await runProgram(
      t,
      new URL('./fixtures/drop-messages.js', import.meta.url),
      [ending],
    );
    assert.deepEqual({ code, stdout }, { code: 0, stdout: '' });
    assert.match(stderr, /^ringstation: .*dropped 1 message .*\nringstation: .*dropped 2 messages .*\n$/);
  });
}
