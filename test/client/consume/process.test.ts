import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { tempDir } from '../../helpers/broker.js';
import { CLEAN_EXIT, startProgram, withPreload } from '../../helpers/program.js';
import { range, Scene, testInBothPlaces } from './scene.js';

const fixture = (name) => new URL(`fixtures/${name}`, import.meta.url);

/** Hands the scene's directory to a program of its own. */
async function handOver(scene, ending, options = {}) {
  const { t, dataDir, journal, place } = scene;
  await scene.broker.close();
  return startProgram(t, fixture('program.js'), [
    JSON.stringify({ dataDir, journal, place, ending, options }),
  ]);
}

const outcomeOf = (program) => program.exited;

async function killAndReconnect(scene, { child, exited }) {
  child.kill('SIGKILL');
  await exited;
  await scene.connect();
}

for (const ending of ['await close()', 'an unawaited close()', 'stop()', 'destroy()', 'process.exit()']) {
  testInBothPlaces(
    `fault: await close(): after ${ending} the process exits, and no message comes twice`,
    async (scene) => {
      await scene.send(range(1, 100));
      assert.deepEqual(await outcomeOf(await handOver(scene, ending)), CLEAN_EXIT);
      await scene.connect();
      assert.deepEqual(scene.started(), range(1, 100));
      assert.equal((await scene.group()).lag, 0);
    },
  );
}

testInBothPlaces('guarantee 13: a running consumer keeps the process alive', async (scene) => {
  assert.deepEqual(await outcomeOf(await handOver(scene, 'a late close')), {
    ...CLEAN_EXIT,
    stdout: 'alive\n',
  });
});

test('guarantee 4: a program that fetches and just ends keeps its acks', async (t) => {
  const scene = await Scene.open(t);
  await scene.send(range(1, 4));
  await scene.broker.close();
  assert.deepEqual(
    await outcomeOf(startProgram(t, fixture('fetch-and-leave.js'), [scene.dataDir])),
    CLEAN_EXIT,
  );
  await scene.connect();
  await scene.drain();
  assert.deepEqual(scene.deliveries().toSorted(), ['3#1', '4#1']);
});

testInBothPlaces('fault: Kill between a failure and its retry: the message comes back', async (scene) => {
  await scene.send([{ id: 1, steps: ['throw'] }, 2]);
  const program = await handOver(scene, 'never', { retry: { intervalMs: 1000 } });
  await scene.untilStarted(2);
  // The outcome is the same whether or not the failure has been saved; this makes it likely that it has.
  await sleep(200);
  await killAndReconnect(scene, program);
  await scene.drain();
  assert.equal(
    scene
      .deliveries()
      .filter((delivery) => delivery.startsWith('1#'))
      .at(-1),
    '1#2',
  );
  assert.deepEqual(await scene.letters(), []);
});

testInBothPlaces('at most once, the message that was running at a kill does not come back', async (scene) => {
  const options = { deliveryStrategy: 'atMostOnce', startConsumeFromSequence: 1 };
  await scene.send([1, { id: 2, steps: ['hang'] }]);
  const program = await handOver(scene, 'never', options);
  await scene.untilStarted(2);
  await killAndReconnect(scene, program);
  await scene.send([3]);
  await scene.drain(options);
  assert.deepEqual(scene.started(), [1, 2, 3]);
});

test('fault: The system clock jumps: it moves no deadline or retry, and stored times follow it', async (t) => {
  const { stdout, stderr } = await outcomeOf(
    startProgram(t, fixture('clock-jumps.js'), [tempDir(t)], withPreload(fixture('movable-clock.cjs'))),
  );
  assert.equal(stderr, '');
  const { timesMs, ...seen } = JSON.parse(stdout);
  assert.ok(timesMs[2] - timesMs[1] > 23 * 3_600_000, 'the jump reaches the thread that stores messages');
  assert.ok(timesMs[1] - timesMs[3] > 23 * 3_600_000);
  assert.deepEqual(seen, { aborted: false, deliveries: [['forward'], ['forward']] });
});

test('one crash makes no dead letter of a message whose only delivery was lost in a batch', async (t) => {
  const scene = await Scene.open(t);
  await scene.send([
    { id: 1, steps: ['return', 'hang'] },
    { id: 2, steps: ['throw'] },
  ]);
  const options = { maxMsgDeliveries: 1, batchSize: 2 };
  await scene.start(options, true);
  await scene.untilStarted(3);
  await scene.broker.close({ timeoutMs: 0 });
  const program = await handOver(scene, 'a crash in the first call', options);
  await program.exited;
  await scene.connect();
  const consumer = await scene.consumer(options);
  await consumer.consume(() => {});
  await consumer.idle();
  assert.deepEqual(await scene.letters(), []);
});
