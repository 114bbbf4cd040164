// npm run soak. Two apps take the same load and thread deaths. One is also killed and restarted; the other never
// is, because a restart would hide a leak.
import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { InvalidArgumentError, program } from 'commander';
import { bytesIn } from '../helpers/contents.js';
import { ALL_FAULTS, runRounds, THREAD_FAULTS } from './faults.js';
import { judgeGrowth, MEASURES, medianOf, thirdsOf, WARM_UP_MS } from './growth.js';
import { Subject } from './subject.js';

const SAMPLE_EVERY_MS = 1000;
const SAMPLES_A_ROW = 30;
const MAX_PAUSE_MS = 3000;
const COLUMNS = ['minutes', 'confirmed', ...Object.values(MEASURES).map(({ title }) => title), 'auditor MiB'];

const numberWhere = (isValid, rule) => (text) => {
  if (text.trim() === '' || !isValid(Number(text))) throw new InvalidArgumentError(`It must be ${rule}.`);
  return Number(text);
};

const { minutes, seed = randomInt(2 ** 30) } = program
  .name('npm run soak --')
  .description('Audits every message under load, kill -9, thread deaths and restarts, and watches for leaks.')
  .option(
    '--minutes <n>',
    'how long to run',
    numberWhere((value) => value > 0 && value < Infinity, 'above 0'),
    10,
  )
  .option(
    '--seed <n>',
    'fixes the order of the faults and the pauses between them',
    numberWhere(Number.isSafeInteger, 'an integer'),
  )
  .parse()
  .opts();

const root = mkdtempSync(join(tmpdir(), 'ringstation-soak-'));
const apps = [
  { name: 'long-lived', faults: THREAD_FAULTS, idWindowMs: 0.75 * WARM_UP_MS },
  { name: 'restarted', faults: ALL_FAULTS },
].map((app) => ({ ...app, subject: new Subject(join(root, app.name), app) }));
const longLived = apps[0].subject;
const samples = [];
const startMs = performance.now();
const elapsedMs = () => performance.now() - startMs;

const count = (value) => Math.round(value).toLocaleString('en');
const show = (measure, value) =>
  value === undefined
    ? ''
    : (value / MEASURES[measure].unit).toLocaleString('en', { maximumFractionDigits: 1 });
const printRow = (cells) => console.log(cells.map((cell) => cell.padStart(17)).join(''));

function takeSample() {
  if (!longLived.usage.residentBytes) return;
  samples.push({
    atMs: elapsedMs(),
    confirmed: longLived.audit.counts.confirmed,
    ...longLived.usage,
    diskBytes: bytesIn(longLived.dataDir),
  });
  if (samples.length % SAMPLES_A_ROW !== 0) return;
  printRow([
    (elapsedMs() / 60_000).toFixed(1),
    count(longLived.audit.counts.confirmed),
    ...Object.keys(MEASURES).map((measure) =>
      show(measure, medianOf(samples.slice(-SAMPLES_A_ROW), measure)),
    ),
    show('residentBytes', process.memoryUsage.rss()),
  ]);
}

async function soak({ name, faults, subject }) {
  const isOver = () => elapsedMs() >= minutes * 60_000;
  const inflicted = await runRounds(subject, { faults, seed, maxPauseMs: MAX_PAUSE_MS, isOver }).catch(
    (cause) => {
      throw new Error(`The ${name} app failed. ${cause.message}`);
    },
  );
  const { confirmed, handled, redelivered } = subject.audit.counts;
  return [
    `The ${name} app: ${count(confirmed)} messages confirmed, ${count(handled)} deliveries, ` +
      `${count(redelivered)} again after a kill. None lost, doubled or out of order.`,
    `  ${Object.entries(inflicted)
      .map(([fault, times]) => `${fault} ×${times}`)
      .join(', ')}`,
  ].join('\n');
}

function reportGrowth() {
  const verdicts = judgeGrowth(samples);
  if (!verdicts) return console.log('The run was too short to judge growth. Give it 5 minutes or more.');
  const [earlyRate, lateRate] = thirdsOf(samples).map((third) =>
    count((1000 * (third.at(-1).confirmed - third[0].confirmed)) / (third.at(-1).atMs - third[0].atMs)),
  );
  console.log(
    `Messages a second: ${earlyRate} early, ${lateRate} late. The rest is comparable only if these are.`,
  );
  for (const { measure, early, late, grows } of verdicts) {
    const figures = `${show(measure, early)} early, ${show(measure, late)} late`;
    console.log(`${MEASURES[measure].title}: ${figures}: ${grows ? 'GROWS' : 'flat'}`);
    if (grows) process.exitCode = 1;
  }
}

console.log(
  `Soak for ${minutes} minutes with seed ${seed}, in ${root}. The rows are medians of the long-lived app.\n`,
);
printRow(COLUMNS);
const sampler = setInterval(takeSample, SAMPLE_EVERY_MS);
try {
  const summaries = await Promise.all(apps.map(soak)).finally(() => clearInterval(sampler));
  console.log(`\n${summaries.join('\n')}\n`);
  reportGrowth();
  rmSync(root, { recursive: true });
} catch (error) {
  console.error(`\n${error.message}\nThe data is kept in ${root}.`);
  process.exitCode = 1;
  await Promise.all(apps.map(({ subject }) => subject.dispose()));
}
