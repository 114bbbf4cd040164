import { Command, InvalidArgumentError } from 'commander';
import { runCampaign } from './campaign.ts';

const PROGRESS_EVERY = 500;

function positiveInteger(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give an integer from 1 to 999999999.');
  return Number(text);
}

const { trace, ...options } = new Command('npm run simulate --')
  .description(
    'Runs the storage code through simulated crashes, power cuts and disk faults, and audits every message.',
  )
  .option('--schedules <count>', 'how many distinct schedules to run', positiveInteger, 1000)
  .option('--seed <seed>', 'the first seed', positiveInteger, 1)
  .option('--focus <json>', 'fixes the workload, its traits, the faults or the lives', (text) =>
    JSON.parse(text),
  )
  .option('--trace', 'prints every file call, fault and warning')
  .parse()
  .opts();

const counts = await runCampaign({
  ...options,
  print: trace ? console.log : undefined,
  onProgress: (done) => done % PROGRESS_EVERY === 0 && console.error(`${done} of ${options.schedules}`),
});
for (const [name, count] of Object.entries(counts)) console.log(`${String(count).padStart(9)}  ${name}`);
console.log('Every audit passed.');
