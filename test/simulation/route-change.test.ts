import assert from 'node:assert/strict';
import { test } from 'node:test';
import { machineWith, runOn } from './machine.ts';
import { Random } from './random.ts';

test("guarantee 5: after a crash just as a sink's route has changed, a message has taken one route or the other", async () => {
  const routesTaken = new Set();
  for (let seed = 1; seed <= 12; seed++) {
    const machine = machineWith([], new Random(seed));
    await runOn(machine, async (life) => {
      await life.connect();
      const routeTo = (toStation) =>
        life.broker.attachSink({ stationName: 'source', name: 'copy', toStation });
      await routeTo('old');
      await life.broker.produce({ stationName: 'source', message: 'once' });
      await life.sleep(life.random.pick([0, 0.5, 1, 2, 4]));
      await routeTo('new');
    });
    const copies = await runOn(machine, async (life) => {
      await life.connect();
      await life.broker.idle();
      return (await life.broker.stats()).stations.filter(
        ({ name, messages }) => name !== 'source' && messages > 0,
      );
    });
    assert.equal(copies.length, 1, `seed ${seed}`);
    routesTaken.add(copies[0].name);
  }
  assert.deepEqual(routesTaken, new Set(['old', 'new']));
});
