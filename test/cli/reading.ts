import assert from 'node:assert/strict';
import { Writable } from 'node:stream';
import { until } from '../helpers/until.js';
import { assertFails, fill, jsonOf, linesOf, makeDeadLetters, numbered, outputOf } from './scene.js';

const STEERING = '\u001b]0;x\u0007\u009b2J\u202e\u007f\r';
const sorted = (text) =>
  text
    .split('\n')
    .slice(0, -1)
    .toSorted((a, b) => a - b);

export async function reading(t, { broker, cli, start }) {
  const lagOf = async (station) => (await station.stats()).groups[0].lag;

  await t.test('tail prints the last messages, or those from a sequence, and makes no group', async () => {
    const station = await fill(broker, 'tailed', numbered(1, 10_300));
    assert.equal(await outputOf(cli('tail tailed')), linesOf(numbered(10_291, 10_300)));
    assert.equal(await outputOf(cli('tail tailed -n 99999')), linesOf(numbered(1, 10_300)));
    assert.equal(await outputOf(cli('tail tailed -n 0')), '');
    assert.equal(await outputOf(cli('tail tailed --from 20 -n 15')), linesOf(numbered(20, 34)));
    assert.deepEqual((await station.stats()).groups, []);
  });

  await t.test('tail merges partitions by time', async () => {
    await broker.station({ name: 'merged', partitionsNumber: 3 });
    for (const [message, producerPartitionNumber] of Object.entries({ a: 3, b: 1, c: 3, d: 2, e: 1 })) {
      await broker.produce({ stationName: 'merged', message, producerPartitionNumber });
      const storedAtMs = Date.now();
      await until(() => Date.now() > storedAtMs + 1);
    }
    assert.equal(await outputOf(cli('tail merged -n 4')), 'b\nc\nd\ne\n');
    assert.equal(await outputOf(cli('tail merged -p 3')), 'a\nc\n');
  });

  await t.test('tail counts messages, not sequences', async () => {
    await fill(broker, 'gappy', numbered(1, 5), { maxBacklog: 5, whenFull: 'dropNewest' });
    for (const message of numbered(6, 12)) await broker.produce({ stationName: 'gappy', message });
    assert.equal(await outputOf(cli('tail gappy -n 3')), '3\n4\n12\n');
  });

  await t.test('tail -f follows every partition through a burst', async () => {
    await fill(broker, 'followed', ['0'], { partitionsNumber: 4 });
    const command = start('tail followed -f');
    await until(() => command.output().stdout);
    await fill(broker, 'followed', numbered(1, 2000));
    await until(() => sorted(command.output().stdout).length > 2000);
    const { code, stdout, stderr } = await command.interrupt();
    assert.deepEqual([code, sorted(stdout), stderr], [130, numbered(0, 2000), '']);
  });

  await t.test('tail -f tells what expired before it could be read', async () => {
    await fill(broker, 'fleeting', ['1'], { retentionType: 'messages', retentionValue: 2 });
    const command = start('tail fleeting -f');
    await until(() => command.output().stdout);
    await fill(broker, 'fleeting', numbered(2, 9));
    await until(() => command.output().stdout.endsWith('9\n'));
    const { stderr } = await command.interrupt();
    assert.match(stderr, /no longer has sequences [23] to 7/);
  });

  await t.test('a pipe gets payloads byte for byte, and JSON holds them whole', async () => {
    const payloads = [Buffer.from([0xff, 0, 0x1b, 0x0d]), Buffer.from(`\ufeff${STEERING}`), Buffer.alloc(0)];
    await fill(broker, 'bytes', payloads);
    const expected = Buffer.concat(payloads.flatMap((payload) => [payload, Buffer.from('\n')]));
    for (const command of ['tail', 'consume'])
      assert.deepEqual((await cli(`${command} bytes`)).bytes, expected);
    const messages = await jsonOf(cli('tail bytes --json'));
    assert.deepEqual(
      messages.map(({ message, encoding }) => Buffer.from(message, encoding)),
      payloads,
    );
  });

  await t.test(
    '--json gives one line for each message, also for one that looks like its output',
    async () => {
      const message = '[{"message":1},{"message":2}]';
      const options = { message, headers: { a: ',{', message }, producerPartitionKey: ',{' };
      await (await broker.producer({ stationName: 'nested' })).produceBatch([options, options]);
      assert.deepEqual(
        (await jsonOf(cli('tail nested --json'))).map((printed) => [
          printed.message,
          printed.headers,
          printed.key,
        ]),
        [0, 1].map(() => [message, options.headers, ',{']),
      );
    },
  );

  await t.test('a terminal gets no control character from a payload, key, header or reason', async () => {
    await broker.produce({
      stationName: 'steering',
      message: STEERING,
      producerPartitionKey: STEERING,
      headers: { [STEERING]: STEERING },
    });
    await makeDeadLetters(broker, await broker.findStation('steering'), STEERING);
    for (const line of ['tail steering', 'consume steering -g a', 'dls ls steering']) {
      for (const flags of ['', ' --json']) {
        const text = await outputOf(
          cli(line.replace('-g a', `-g a${flags.length}`) + flags, { isTTY: true }),
        );
        assert.match(text, /\\u009b2J\\u202e/);
        assert.doesNotMatch(text, /[^ -~\n]/);
      }
    }
    const stdin = `{}\n${STEERING}x\n`;
    const { stderr } = await assertFails(cli('produce steering -q', { stdin, isTTY: true }), 1, /line 2/);
    assert.doesNotMatch(stderr, /[^ -~\n]/);
  });

  await t.test('consume goes on where its group stopped', async () => {
    const station = await fill(broker, 'taken', numbered(1, 500));
    assert.equal(await outputOf(cli('consume taken -n 13')), linesOf(numbered(1, 13)));
    assert.equal(await outputOf(cli('consume taken')), linesOf(numbered(14, 500)));
    assert.equal(await outputOf(cli('consume taken')), '');
    assert.equal(await lagOf(station), 0);
    assert.equal(await outputOf(cli('consume taken -g other -n 1')), '1\n');
  });

  await t.test('consume -f waits for messages', async () => {
    const station = await fill(broker, 'awaited', ['1']);
    const command = start('consume awaited -f -n 2');
    await until(() => command.output().stdout);
    await fill(broker, 'awaited', ['2', '3']);
    assert.equal(await outputOf(command.exited), '1\n2\n');
    assert.equal(await lagOf(station), 1);
  });

  await t.test('consume acks nothing that it could not write, however often that happens', async () => {
    const station = await fill(broker, 'unwritten', numbered(1, 5));
    for (let attempt = 0; attempt < 6; attempt++) {
      const stdout = new Writable({ write: (_chunk, _encoding, done) => done(new Error('no room')) });
      await assertFails(cli('consume unwritten', { stdout }), 1, /Could not write.*no room/);
    }
    assert.deepEqual(sorted(await outputOf(cli('consume unwritten'))), numbered(1, 5));
    assert.equal((await station.stats()).deadLetters, 0);
  });
}
