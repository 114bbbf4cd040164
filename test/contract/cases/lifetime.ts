import assert from 'node:assert/strict';
import { connect } from 'ringstation';
import { defer } from '../../helpers/broker.js';
import { startProgram } from '../../helpers/program.js';
import { testOwnBroker } from '../contract.js';
import { fixture, valueOf } from '../scene.js';

async function run({ t, connectOptions, name }, program) {
  const { code, stdout, stderr } = await startProgram(t, fixture(program), [
    JSON.stringify(connectOptions),
    name,
  ]).exited;
  assert.deepEqual([code, stderr], [0, '']);
  return stdout;
}

testOwnBroker('a running consumer keeps its process alive, and a stopped one lets it end', async (scene) => {
  assert.equal(await run(scene, 'waits-for-message'), 'still alive\n');
});

testOwnBroker(
  'a process that never closes finishes its work and ends, as a read-only broker shows',
  async (scene) => {
    await run(scene, 'never-closes');
    const broker = await connect({ ...scene.connectOptions, readOnly: true });
    defer(scene.t, () => broker.close());
    const station = await broker.findStation(scene.name);
    assert.deepEqual((await station.read()).map(valueOf), [2, 4, 6]);
    assert.equal((await station.stats()).groups[0].lag, 2);
    for (const call of [
      () => broker.produce({ stationName: scene.name, message: 1 }),
      () => broker.consumer({ stationName: scene.name, consumerName: 'new' }),
      () => station.purge(),
    ])
      await assert.rejects(call, { code: 'READ_ONLY' });
  },
);
