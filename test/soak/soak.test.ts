import assert from 'node:assert/strict';
import { test } from 'node:test';
import { tempDir } from '../helpers/broker.js';
import { Audit } from './audit.js';
import { runRounds } from './faults.js';
import { judgeGrowth } from './growth.js';
import { Subject } from './subject.js';

test('a short soak with a kill, a restart and thread deaths accounts for every message', async (t) => {
  const subject = new Subject(tempDir(t), { loadFactor: 0.1 });
  const faults = ['kill', 'close', 'exitInHandler', 'exitInFunction', 'terminateProducer', 'fallBehind'];
  await runRounds(subject, { faults, seed: 1, maxPauseMs: 0, isOver: () => true });
  t.diagnostic(JSON.stringify(subject.audit.counts));
  assert.ok(subject.audit.counts.confirmed > 0);
});

/** Of the stream "awaited", number 19 goes only to the groups "keyed" and "lagging", and so does 39. */
function auditOfTwo() {
  const audit = new Audit();
  audit.sent('awaited', 40);
  audit.confirmed('awaited', 19, 20);
  const handle = (sequence, number, observer = 'lagging') =>
    audit.handled(observer, 1, sequence, 'awaited', number);
  handle(1, 19);
  return { audit, handle };
}

const BREACHES = {
  'a confirmed message that a group never gets': [
    /"keyed" never got awaited\/19/,
    ({ audit }) => audit.drained(),
  ],
  'a message that one group saw and another never gets': [
    /"keyed" never got awaited\/39/,
    ({ audit, handle }) => (handle(1, 19, 'keyed'), handle(2, 39), audit.drained()),
  ],
  'a message that nobody sent': [/not sent there/, ({ handle }) => handle(2, 40)],
  'a message in the wrong station': [/not sent there/, ({ handle }) => handle(1, 19, 'evens')],
  'a doubled message': [/stored twice/, ({ handle }) => handle(2, 19)],
  'a reused sequence': [/another message had/, ({ handle }) => handle(1, 39)],
  'a message out of order': [/after a later one/, ({ handle }) => handle(2, 18)],
  'a second delivery after a clean close, even with a kill since': [
    /no crash to explain it/,
    ({ audit, handle }) => (
      audit.ended({ wasKilled: false }),
      audit.ended({ wasKilled: true }),
      handle(1, 19)
    ),
  ],
};

for (const [name, [expected, commit]] of Object.entries(BREACHES))
  test(`the audit catches ${name}`, () => assert.throws(() => commit(auditOfTwo()), expected));

test('a kill excuses one more delivery, and not two', () => {
  const { audit, handle } = auditOfTwo();
  audit.ended({ wasKilled: true });
  handle(1, 19);
  assert.throws(() => handle(1, 19), /no crash to explain it/);
});

test('a steady leak is growth, and a warm-up, a spike and a sawtooth are not', () => {
  const growing = (seconds, usageAt) =>
    judgeGrowth(
      Array.from({ length: seconds }, (_, second) => ({
        atMs: second * 1000,
        residentBytes: 300,
        openFiles: 60,
        diskBytes: 50,
        ...usageAt(second),
      })),
    )?.flatMap(({ measure, grows }) => (grows ? [measure] : []));

  assert.deepEqual(
    growing(600, (second) => ({ residentBytes: 300 + second / 6 })),
    ['residentBytes'],
  );
  assert.deepEqual(
    growing(600, (second) => ({ openFiles: 60 + Math.floor(second / 30) })),
    ['openFiles'],
  );
  const noisy = (second) => ({
    residentBytes: second === 590 ? 900 : Math.min(second * 3, 300),
    diskBytes: 50 + (second % 40),
  });
  assert.deepEqual(growing(600, noisy), []);
  assert.equal(growing(60, noisy), undefined);
});
