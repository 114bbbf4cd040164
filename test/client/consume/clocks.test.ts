import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLEAN_EXIT, startProgram, withPreload } from '../../helpers/program.js';
import { until } from '../../helpers/until.js';
import { PLACES, Scene } from './scene.js';

const fixture = (name) => new URL(`fixtures/${name}`, import.meta.url);

// These mostly wait, each in a process of its own.
describe('handlers under odd clocks', { concurrency: true }, () => {
  test('a healthy call of over 30 s runs once, and is named in a warning and in stats', async (t) => {
    const scene = Scene.withoutBroker(t);
    const preload = withPreload(fixture('fast-clock.cjs'));
    const { stdout, stderr } = await startProgram(t, fixture('slow-calls.js'), [scene.journal], preload)
      .exited;
    assert.equal(stderr, '');
    assert.deepEqual(scene.deliveries(), ['1#1', '1#1']);
    const { before, during, after, warnings } = JSON.parse(stdout);
    assert.deepEqual([...before, ...after], [[], [], [], []]);
    assert.deepEqual(
      during.flat().map(({ partition, sequence, runningMs }) => [partition, sequence, runningMs >= 30_000]),
      [
        [1, 1, true],
        [1, 1, true],
      ],
    );
    assert.deepEqual(warnings.map(({ event, group }) => `${event} ${group}`).toSorted(), [
      'slowCall pool',
      'slowCall thread',
    ]);
    assert.match(warnings[0].message, /message 1 of partition 1 has run for 30 s/);
  });

  for (const place of PLACES) {
    test(
      `time in which the process is frozen does not count against a message (${place})`,
      { skip: process.platform === 'win32' },
      async (t) => {
        const scene = Scene.withoutBroker(t);
        const options = { journal: scene.journal, place, maxAckTimeMs: 1000 };
        const { child, exited } = startProgram(t, fixture('frozen.js'), [JSON.stringify(options)]);
        await until(() => scene.events('freeze').length > 0);
        await sleep(1.5 * options.maxAckTimeMs);
        child.kill('SIGCONT');
        assert.deepEqual(await exited, CLEAN_EXIT);
        assert.deepEqual(scene.deliveries(), ['1#1', '2#1', '3#1', '4#1']);
      },
    );

    for (const isFakedFirst of [true, false]) {
      test(`fake timers from ${isFakedFirst ? 'before' : 'after'} connect hold nothing up (${place})`, async (t) => {
        const scene = Scene.withoutBroker(t);
        const argument = JSON.stringify({ journal: scene.journal, place, isFakedFirst });
        const program = startProgram(t, fixture('fake-timers.js'), [argument], { timeout: 30_000 });
        const { code, stdout, stderr } = await program.exited;
        assert.deepEqual([code, stdout], [0, 'fetched 0\n'], stderr);
        assert.deepEqual(scene.deliveries(), ['1#1', '1#2']);
      });
    }
  }
});
