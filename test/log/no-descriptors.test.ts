import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { Journal } from '../../engine/log/journal.js';
import { openBroker, tempDir } from '../helpers/broker.js';
import { startCommandLine } from '../helpers/program.js';
import { until } from '../helpers/until.js';
import { FaultyDisk, systemError } from './faulty-disk.js';
import { openVolume } from './test-log.js';

const PROGRAM = join(import.meta.dirname, 'fixtures/no-descriptors.js');
const TROUBLED = ['backlog', 'delayed', 'poison', 'quiet'];

test(
  'a process that runs out of descriptors says so, and then goes on with all its work',
  { skip: process.platform === 'win32' },
  async (t) => {
    const dataDir = tempDir(t);
    const line = `ulimit -n 200 && exec "${process.execPath}" "${PROGRAM}" "${dataDir}"`;
    const { code, stdout, stderr } = await startCommandLine(t, line).exited;
    assert.equal(code, 0, stderr);
    const { troubled, logged } = JSON.parse(stdout);
    assert.deepEqual(new Set(troubled), new Set(TROUBLED));
    for (const name of TROUBLED) assert.ok(logged.includes(name), `nothing was logged of ${name}`);

    const { broker, warnings } = await openBroker(t, { dataDir });
    const stats = Object.fromEntries((await broker.stats()).stations.map((own) => [own.name, own]));
    assert.deepEqual([stats.backlog.groups[0].lag, stats.poison.groups[0].lag], [0, 0]);
    assert.equal(stats.quiet.messages, 2);
    await until(async () => (await (await broker.findStation('rolling')).stats()).delayed === 2);
    assert.deepEqual(warnings, []);
  },
);

test('a journal that has no descriptor for its rewrite says so, and saves once there is one', async (t) => {
  const [path, disk] = [join(tempDir(t), 'journal'), new FaultyDisk()];
  const open = () => new Journal(openVolume(t, disk), path, () => {});
  const journal = open();
  const section = journal.section('station');
  section.put('key', 'x'.repeat(2_000_000));
  await journal.open();

  const { openSync } = disk.fs;
  disk.fs.openSync = () => assert.fail(systemError('EMFILE', 'open'));
  section.put('key', 'small');
  await assert.rejects(section.save(), { code: 'EMFILE' });
  assert.match(journal.error, /EMFILE/);
  disk.fs.openSync = openSync;
  await until(() => journal.error === undefined);
  assert.deepEqual(open().section('station').records('key'), ['small']);
});
