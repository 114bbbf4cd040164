// Streams an NDJSON file through a pipeline on disk: schema → function → exchange by header → consumers.
//
//   npm start                      generated events, a few of them broken
//   npm start -- --events 100000   that many of them
//   npm start data.ndjson          a file of your own
import { join } from 'node:path';
import { runCommand } from '../shared/command.js';
import { chooseInput } from '../shared/input.js';
import { withScratchDirectory } from '../shared/scratch.js';
import { checkTotals, printReport } from './report.js';
import { runPipeline } from './run.js';

await runCommand((signal) =>
  withScratchDirectory(async (scratch) => {
    const input = await chooseInput(scratch, { count: 500_000, hasFlaws: true }, signal);
    const run = await runPipeline(input, join(scratch, 'data'), signal);
    printReport(run);
    checkTotals(run, input);
  }),
);
