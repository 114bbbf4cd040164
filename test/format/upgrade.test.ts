import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { repair, verify } from 'ringstation';
import { openBroker, tempDir } from '../helpers/broker.js';
import { snapshotOf } from '../log/stored.js';
import { MOUNT } from '../simulation/disk/file-system.js';
import { machineWith, runOn, runWithBroker } from '../simulation/machine.js';
import { Random } from '../simulation/random.js';

const FIXTURE = join(import.meta.dirname, 'v1/data');
const WRITTEN = ['torn', 'orders'];

const versionOf = (dataDir) => readFileSync(join(dataDir, 'lock')).readUInt32LE(8);

test('only a broker that may write marks a directory as format 2', async (t) => {
  const dataDir = tempDir(t);
  cpSync(FIXTURE, dataDir, { recursive: true });
  await verify(dataDir);
  await repair(dataDir);
  await (await openBroker(t, { dataDir, readOnly: true })).broker.close();
  assert.equal(versionOf(dataDir), 1);
  await openBroker(t, { dataDir, archiveDir: tempDir(t) });
  assert.equal(versionOf(dataDir), 2);
});

function oldMachine(seed) {
  const isWanted = (name) => !name.startsWith('stations/') || WRITTEN.includes(name.split('/')[1]);
  const files = [...snapshotOf(FIXTURE)].filter(([name]) => isWanted(name));
  return machineWith(
    new Map(files.map(([name, bytes]) => [join(MOUNT, 'app/data', name), bytes])),
    new Random(seed),
  );
}

const contentsOn = (machine) =>
  runWithBroker(machine, ({ broker }) =>
    Promise.all(
      WRITTEN.map(async (name) => {
        const messages = await (await broker.findStation(name)).read({ partition: 1, limit: Infinity });
        return messages.map((message) => [message.getData().toString(), message.getHeaders()]);
      }),
    ),
  );

test('a power cut at any file call of an upgrade leaves the old messages, and the confirmed new ones', async () => {
  const old = await contentsOn(oldMachine(0));
  assert.ok(old.every(({ length }) => length > 0));
  for (let calls = 0, hasEnded = false; !hasEnded; calls++) {
    const machine = oldMachine(calls);
    const added = [];
    const program = async (life) => {
      await life.connect();
      const producers = await Promise.all(
        WRITTEN.map((stationName) => life.broker.producer({ stationName })),
      );
      for (const message of ['a', 'b', 'c']) {
        await Promise.all(
          producers.map((producer) =>
            producer.produce({ message, headers: { format: '2' }, producerPartitionNumber: 1 }),
          ),
        );
        if (!life.hazards.isCut) added.push([message, { format: '2' }]);
      }
      await life.close();
      hasEnded = !life.hazards.isCut;
    };
    await runOn(machine, program, calls);
    const { random } = machine;
    machine.root.losePower(() => random.pick(['kept', 'dropped', 'zeroed']));
    (await contentsOn(machine)).forEach((messages, index) => {
      const expected = [...old[index], ...added];
      assert.deepEqual(messages.slice(0, expected.length), expected, `cut after ${calls} calls`);
    });
  }
});
