import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBroker } from '../../helpers/broker.js';
import { pipelineOn } from './scene.js';

for (const [name, options] of [
  ['exit', {}],
  ['spin', { maxAckTimeMs: 100 }],
] as const) {
  test(`guarantee 10: only the message that makes a function ${name} becomes a dead letter`, async (t) => {
    const { attach, run, station, steps } = await pipelineOn((await openBroker(t, { threads: 1 })).broker);
    await attach(name, options);
    assert.deepEqual(await run(1, 2, 3, 4), [1, 3, 4]);
    assert.deepEqual(
      (await station.deadLetters()).map(({ kind, group, data, deliveries }) => [
        kind,
        group,
        String(data),
        deliveries,
      ]),
      [['function', name, '2', 4]],
    );
    const [{ processed, failed, error }] = await steps();
    assert.deepEqual([processed, failed, error], [3, 1, undefined]);
  });
}
