import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { capped, testOnBoth } from '../../stores/local/station/helpers.js';

testOnBoth(
  'once a message of a burst must wait for room, so must those behind it',
  capped('wait', 1),
  async (scene) => {
    const { station, producer, join } = scene;
    await join();
    const queue = (message) => producer.produce({ message, asyncProduce: true });
    const large = Buffer.alloc(200_000);
    await producer.produce({ message: 'fills the station' });
    const calls = Array.from({ length: 100 }, () => queue(large));
    calls.push(...Array.from({ length: 40 }, () => queue('small')));
    const isQueued = calls.map(() => false);
    calls.forEach((call, index) =>
      call.then(
        () => (isQueued[index] = true),
        () => {},
      ),
    );
    await nextTurn();
    await nextTurn();
    assert.ok(isQueued.includes(false));
    assert.equal(isQueued.lastIndexOf(true), isQueued.indexOf(false) - 1);
    await station.destroy();
    await assert.rejects(producer.flush(), { code: 'STATION_DESTROYED' });
  },
);
