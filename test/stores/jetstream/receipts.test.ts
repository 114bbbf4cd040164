import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sendReceipts } from '../../../engine/stores/jetstream/sending/receipts.js';
import { RingstationError } from '../../../engine/support/errors.js';

test('a row that may be stored is not refused along with one that surely is not', () => {
  const outcomes = [false, true, true, false].map(
    (mayBeStored) => new RingstationError('CONNECTION_FAILED', 'No answer.', { mayBeStored }),
  );
  const runs = [];
  const sender = {
    channel: { tell: (_name, _ticket, from, to, { mayBeStored }) => runs.push([from, to, mayBeStored]) },
  };
  sendReceipts(sender, 1, outcomes, 1);
  assert.deepEqual(runs, [
    [0, 1, false],
    [1, 3, true],
    [3, 4, false],
  ]);
});
