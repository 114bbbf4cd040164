import assert from 'node:assert/strict';
import { test } from 'node:test';
import { withProgress } from '../../engine/cli/progress.js';
import { until } from '../support/until.js';

test('on a terminal, progress overwrites one line that fits, and clears it at the end', async () => {
  const written = [];
  const terminal = { isTTY: true, columns: 40, write: (text) => written.push(text) };
  process.env.TERM = 'xterm';
  await withProgress(
    () => ({ fraction: 0.5, text: 'far more than there is room for' }),
    () => until(() => written.length >= 2),
    terminal,
  );
  const line = '\r\u001b[K  ████████████░░░░░░░░░░░░  50%  far mo';
  assert.deepEqual([written[0], written[1], written.at(-1)], [line, line, '\r\u001b[K']);
});
