import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { skip } from '../../helpers/nats.js';
import { until } from '../../helpers/until.js';
import { bare, fill, handledBy, joinOwn } from './support.js';

const errorOf = (code, description = 'as the test has it') => ({
  error: { code: 500, err_code: code, description },
});

/** A station whose stream is replaced by a listener, which gives these answers in turn, and the last one from then on. */
async function answeredWith(t, answers) {
  const scene = await joinOwn(t);
  const station = await scene.broker.station({ name: 'orders' });
  const { connection, manager } = await bare(t, scene.nats.address);
  const stream = await manager.streams.find('ringstation.orders.1');
  await manager.streams.update(stream, { subjects: ['elsewhere'] });
  connection.subscribe('ringstation.orders.1', {
    callback: (_, message) =>
      void message.respond(JSON.stringify(answers.length > 1 ? answers.shift() : answers[0])),
  });
  await connection.flush();
  const produce = (options = {}) => scene.broker.produce({ stationName: 'orders', message: 'x', ...options });
  return { ...scene, station, produce };
}

describe("the server's errors", { skip, concurrency: 3 }, () => {
  test('a produce waits through those that pass', async (t) => {
    const passing = [10_008, 10_041, 10_118, 10_158, 10_167, 10_194, 10_195].map((code) => errorOf(code));
    const { produce } = await answeredWith(t, [...passing, { seq: 0, duplicate: true }, null, { seq: 7 }]);
    assert.deepEqual(await produce(), { partition: 1, sequence: 7, duplicate: false });
  });

  test('after an unknown one the message may be stored, and after a known refusal it is not', async (t) => {
    const answers = [errorOf(19_999), errorOf(10_077, 'store is closed'), errorOf(10_002)];
    const { produce } = await answeredWith(t, [...answers, errorOf(10_158), errorOf(10_002)]);
    await assert.rejects(produce(), { code: 'STORAGE_FAILED', message: /19999/, mayBeStored: true });
    await assert.rejects(produce(), { code: 'STORAGE_FAILED', mayBeStored: true });
    await assert.rejects(produce(), { code: 'DISK_FULL', mayBeStored: false });
    await assert.rejects(produce(), { code: 'DISK_FULL', mayBeStored: true });
  });

  test('one that holds up messages shows in stats() and in the log until it has passed', async (t) => {
    const answers = [errorOf(10_194, 'stream is offline')];
    const { produce, station, warnings } = await answeredWith(t, answers);
    const produced = produce({ ackWaitSec: 60 });
    assert.match(await until(async () => (await station.stats()).error), /stream is offline, error 10194/);
    await until(() => warnings.some(({ message }) => message.includes('error 10194')));
    answers[0] = { seq: 1 };
    await produced;
    assert.equal('error' in (await station.stats()), false);
  });

  test('one that stops the making of a station deletes no message that another client has stored', async (t) => {
    const { broker, nats } = await joinOwn(t);
    const { connection, manager } = await bare(t, nats.address);
    await manager.streams.add({ name: 'squatter', subjects: ['ringstation.orders.dead'] });
    const publishes = [];
    connection.subscribe('$JS.API.STREAM.CREATE.*', {
      max: 2,
      callback: () =>
        void publishes.push(
          manager
            .jetstream()
            .publish('ringstation.orders.1', 'x')
            .catch(() => {}),
        ),
    });
    await connection.flush();
    await assert.rejects(broker.station({ name: 'orders' }), { message: /10065/ });
    const confirmed = (await Promise.all(publishes)).filter(Boolean);
    await manager.streams.delete('squatter');
    const station = await broker.station({ name: 'orders' });
    assert.equal((await station.stats()).messages, confirmed.length);
  });

  test('a group that cannot fetch says so, and goes on when it can', async (t) => {
    const { broker, nats, warnings } = await joinOwn(t);
    const handled = await handledBy(broker, 'orders');
    const station = await broker.station({ name: 'orders' });
    const { manager } = await bare(t, nats.address);
    const stream = await manager.streams.find('ringstation.orders.1');
    const [{ name }] = await manager.consumers.list(stream).next();
    await manager.consumers.update(stream, name, { max_expires: 1e6 });
    const errorOfGroup = async () => (await station.stats()).groups[0].error;
    assert.match(await until(errorOfGroup), /No message can be fetched.*MaxRequestExpires/);
    await until(() => warnings.some(({ message }) => /"billing".*MaxRequestExpires/.test(message)));
    await manager.consumers.update(stream, name, { max_expires: 60e9 });
    await fill(broker, 'orders', ['1']);
    await until(() => handled.length === 1);
    assert.equal(await errorOfGroup(), undefined);
  });

  test('a count of failures that cannot be stored or read is reported', async (t) => {
    const { broker, nats, warnings } = await joinOwn(t);
    const { manager } = await bare(t, nats.address);
    const consumer = await broker.consumer({ stationName: 'orders', consumerName: 'billing' });
    const warned = (words) => until(() => warnings.some(({ message }) => words.test(message)));
    await fill(broker, 'orders', ['1']);
    await manager.streams.update('ringstation_failures', { max_msg_size: 1 });
    (await consumer.fetch())[0].delay(1);
    await warned(/A failure could not be counted/);

    await manager.streams.update('ringstation_failures', { max_msg_size: -1 });
    const again = await until(async () => (await consumer.fetch())[0]);
    const { config, state } = await manager.streams.info('ringstation_failures');
    again.delay(1000);
    await until(
      async () => (await manager.streams.info('ringstation_failures')).state.last_seq > state.last_seq,
    );
    await manager.streams.delete('ringstation_failures');
    const handled = await handledBy(broker, 'orders');
    await warned(/Messages cannot be delivered yet.*stream not found/);
    await manager.streams.add(config);
    await until(() => handled.length === 1);
  });
});
