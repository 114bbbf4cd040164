import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { migrate } from 'ringstation';
import { becomes } from '../../contract/scene.js';
import { openBroker } from '../../helpers/broker.js';
import { textOf } from '../../helpers/lists.js';
import { skip } from '../../helpers/nats.js';
import { until } from '../../helpers/until.js';
import { bare, fill, handledBy, join, joinOwn, numbered, PATIENT, textsIn } from './support.js';

const WEEK = { retentionType: 'message_age_sec', retentionValue: 604_800 };
const BRIEF = { retentionType: 'settled_age_sec', retentionValue: 0.2 };

const maxAgeOf = async (manager, name) =>
  (await manager.streams.info(await manager.streams.find(`ringstation.${name}.1`))).config.max_age;

describe("'settled_age_sec' on JetStream", { skip, concurrency: 3 }, () => {
  test('old messages go once every group has settled them, and a warning names one that has not', async (t) => {
    const { broker, warnings } = await joinOwn(t);
    await broker.station({ name: 'unread', ...BRIEF });
    await fill(broker, 'unread', ['kept']);
    const station = await broker.station({ name: 'orders', ...BRIEF });
    const slow = await broker.consumer({ stationName: 'orders', consumerName: 'slow' });
    await fill(broker, 'orders', numbered(5));
    await handledBy(broker, 'orders');
    const warning = await until(() => warnings.find(({ group }) => group === 'slow'));
    assert.match(warning.message, /past their retention, because the group "slow" has not settled them/);

    const [first, second, third, ...rest] = await slow.fetch({ batchSize: 5 });
    for (const message of [first, second, ...rest]) message.ack();
    await becomes(() => textsIn(broker, 'orders'), ['3', '4', '5']);
    // The server still knows of the delivery that was open while the older messages went.
    third.delay(1);
    const again = await until(async () => (await slow.fetch())[0]);
    assert.equal(textOf(again), '3');
    again.ack();
    await until(async () => (await station.stats()).messages === 0);
    assert.deepEqual(await textsIn(broker, 'unread'), ['kept']);
  });

  test('settled messages stay until they are old', async (t) => {
    const { broker } = await joinOwn(t);
    const [young, old] = [
      await broker.station({ name: 'young' }),
      await broker.station({ name: 'old', ...BRIEF }),
    ];
    for (const { name } of [young, old]) {
      await handledBy(broker, name);
      await fill(broker, name, ['1']);
    }
    await becomes(() => textsIn(broker, 'old'), []);
    assert.deepEqual(await textsIn(broker, 'young'), ['1']);
    await young.update(BRIEF);
    await becomes(() => textsIn(broker, 'young'), []);
  });

  test('a station that version 0.3 stored with its default loses its age limit when a broker connects', async (t) => {
    const { broker, nats } = await joinOwn(t);
    const { manager } = await bare(t, nats.address);
    await broker.station({ name: 'former', ...WEEK });
    await broker.station({ name: 'chosen', ...WEEK });
    await fill(broker, 'former', ['1']);
    await broker.close();
    const subject = 'ringstation_catalog.station.former';
    const record = (
      await manager.streams.getMessage('ringstation_catalog', { last_by_subj: subject })
    ).json();
    await manager.jetstream().publish(subject, JSON.stringify({ ...record, defaults: undefined }));

    const { broker: upgraded } = await join(t, { servers: nats.address });
    assert.deepEqual([await maxAgeOf(manager, 'former'), await maxAgeOf(manager, 'chosen')], [0, 604_800e9]);
    const former = await upgraded.findStation('former');
    assert.equal(former.options.retentionType, 'settled_age_sec');
    assert.deepEqual(await textsIn(upgraded, 'former'), ['1']);
    await former.update(WEEK);
    await join(t, { servers: nats.address });
    assert.equal(await maxAgeOf(manager, 'former'), 604_800e9);
  });

  test('migrate carries it, and a week that was chosen too', async (t) => {
    const { broker: embedded, dataDir } = await openBroker(t);
    await embedded.station({ name: 'chosen', ...WEEK });
    await embedded.station({ name: 'orders', ...BRIEF });
    const consumer = await embedded.consumer({ stationName: 'orders', consumerName: 'billing' });
    await fill(embedded, 'orders', numbered(3));
    (await consumer.fetch({ batchSize: 1 }))[0].ack();
    await embedded.close();
    const { broker, nats } = await joinOwn(t);
    await migrate({ dataDir, to: { ...PATIENT, servers: nats.address } });
    assert.deepEqual(
      (await broker.stations()).map(({ options }) => options.retentionType),
      ['message_age_sec', 'settled_age_sec'],
    );
    await becomes(() => textsIn(broker, 'orders'), ['2', '3']);
  });
});
