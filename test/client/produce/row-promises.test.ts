// Outputs that waited for their station to open can share a frame with later ones that did not.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RowPromises } from '../../../engine/client/produce/row-promises.js';
import { RingstationError } from '../../../engine/support/errors.js';

void test('a watcher hears the outcome of its own message, among messages that have none', async () => {
  const heard = [];
  const watcherOf = (name) => ({
    confirmed: () => heard.push(`${name} confirmed`),
    failed: ({ code }) => heard.push(`${name} ${code}`),
  });
  const rows = new RowPromises(Infinity);
  const promises = [undefined, watcherOf('b'), undefined, watcherOf('d')].map((watcher) => rows.add(watcher));
  rows.confirm(0, 1, 1, 1, false);
  await promises[0];
  assert.deepEqual(heard, []);
  rows.fail(1, 1, new RingstationError('STATION_FULL', 'Full.'));
  rows.confirm(2, 2, 1, 2, false);
  await Promise.allSettled(promises);
  assert.deepEqual(heard, ['b STATION_FULL', 'd confirmed']);
});
