import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { MAX_LINE_BYTES, readLines } from '../../examples/shared/ndjson.js';
import { tempDir } from '../support/broker.js';

const LINES = ['{"city":"Zürich"}', '{"city":"東京"}', '{"city":"São Paulo"}'];
const CLEAN = `${LINES.join('\n')}\n`;
const RECORDS = LINES.map((line) => JSON.parse(line));

async function read(t, content) {
  const path = join(tempDir(t), 'input.ndjson');
  writeFileSync(path, content);
  const lines = [];
  const unreadable = [];
  for await (const batch of readLines(path)) {
    assert.equal(batch.firstNumber, lines.length + 1);
    for (const line of batch.lines) lines.push(line.toString());
    unreadable.push(...batch.unreadable);
  }
  return { lines, unreadable };
}

for (const [form, content] of Object.entries({
  'LF line endings': CLEAN,
  'CRLF line endings': CLEAN.replaceAll('\n', '\r\n'),
  'a byte order mark': `\ufeff${CLEAN}`,
  'a byte order mark on every line': LINES.map((line) => `\ufeff${line}\n`).join(''),
  'no last newline': CLEAN.trimEnd(),
  'trailing spaces': CLEAN.replaceAll('\n', ' \t\n'),
})) {
  test(`a file with ${form} gives its lines`, async (t) => {
    assert.deepEqual(await read(t, content), { lines: LINES, unreadable: [] });
  });
}

for (const [form, content, cause] of [
  ['UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le'), /UTF-16.*Save it as UTF-8/],
  ['UTF-16 without a byte order mark', Buffer.from(CLEAN, 'utf16le'), /UTF-16/],
  ['big-endian UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16(), /UTF-16/],
  ['gzip', gzipSync(CLEAN), /gzip/],
  ['a JSON array on one line', `${JSON.stringify(RECORDS)}\n`, /JSON array/],
  ['an indented JSON array', `\ufeff${JSON.stringify(RECORDS, null, 2)}`, /JSON array/],
  ['an indented JSON object', JSON.stringify({ RECORDS }, null, 2), /several lines/],
  ['text with CR line endings', CLEAN.replaceAll('\n', '\r'), /CR alone/],
]) {
  test(`${form} is refused by name`, (t) => assert.rejects(read(t, content), cause));
}

test('an array on each line is NDJSON', async (t) => {
  assert.deepEqual((await read(t, '["a",1]\n["b",2]\n')).lines, ['["a",1]', '["b",2]']);
});

test('an empty file has no lines', async (t) => {
  assert.deepEqual((await read(t, '')).lines, []);
});

test('blank lines are empty, and keep their place', async (t) => {
  assert.deepEqual((await read(t, '\ufeff\r\n1\n\n \t\r\n2\n')).lines, ['', '1', '', '', '2']);
});

test('lines and characters that span reads stay whole', async (t) => {
  const lines = Array.from({ length: 3000 }, (_, index) => `"${'東'.repeat(index % 701)}"`);
  assert.deepEqual(await read(t, lines.join('\r\n')), { lines, unreadable: [] });
});

test('a line that is not UTF-8 is reported, and its neighbours are read', async (t) => {
  const { lines, unreadable } = await read(t, Buffer.from('1\n2\n"Zürich"\n4\n', 'latin1'));
  assert.deepEqual(lines, ['1', '2', '', '4']);
  assert.deepEqual(unreadable, [{ number: 3, reason: 'not valid UTF-8. Save the file as UTF-8' }]);
});

test('a line over the limit is reported, and one at the limit is read', async (t) => {
  const longest = 'x'.repeat(MAX_LINE_BYTES);
  const { lines, unreadable } = await read(t, `1\n${longest}x\n${longest}\n4`);
  assert.deepEqual(
    lines.map((line) => line.length),
    [1, 0, MAX_LINE_BYTES, 1],
  );
  assert.deepEqual(unreadable, [{ number: 2, reason: 'longer than the limit of 8 MiB' }]);
});
