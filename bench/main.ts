import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { compileContenders } from './harness/compile.js';
import { destroyContenderProcesses } from './harness/contender-process.js';
import { prepareDataDir } from './harness/data-dir.js';
import { parseOptions, usage, UsageError, type Options } from './harness/options.js';
import { compiledDir } from './harness/paths.js';
import type { ScenarioResult } from './harness/results.js';
import { runScenario } from './harness/run-scenario.js';
import { schedule } from './harness/schedule.js';
import { slowSyncEnvironment } from './harness/slow-sync.js';
import { drawChart, isCharted } from './report/chart.js';
import { describeMachine } from './report/machine.js';
import { showProgress } from './report/progress.js';
import { footer, heading, scenarioTable } from './report/table.js';
import { scenarios } from './scenarios/index.js';

async function runBenchmark(options: Options): Promise<void> {
  const heats = schedule(options);
  if (options.chartPath && !heats.some(({ scenario }) => isCharted(scenario.name))) {
    throw new UsageError('--chart needs the scenario disk or memory.');
  }
  prepareDataDir(options.dataDir);
  await compileContenders();
  // The contenders' processes inherit it, and so do the servers that they start.
  if (options.syncMs) Object.assign(process.env, slowSyncEnvironment(options.syncMs, compiledDir));

  const machine = describeMachine();
  const asTable = options.format === 'table';
  if (asTable) console.log(heading(machine, options));

  const results: ScenarioResult[] = [];
  for (const heat of heats) {
    const result = await runScenario(heat, options.dataDir, showProgress);
    results.push(result);
    showProgress('');
    if (asTable) console.log(scenarioTable(result));
    if (result.contenders.some(({ status }) => status === 'failed')) process.exitCode = 1;
  }

  const { threads, roundMs, scale, syncMs, dataDir } = options;
  const report = { machine, options: { threads, roundMs, scale, syncMs, dataDir }, results };
  console.log(asTable ? footer(results) : JSON.stringify(report, null, 2));
  if (options.chartPath) writeFileSync(options.chartPath, drawChart(results, machine));
}

process.on('exit', destroyContenderProcesses);
// A signal's default action would skip that listener, and leave the contenders' data behind.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

try {
  const options = parseOptions(process.argv.slice(2), scenarios);
  if (options.help) console.log(usage(scenarios));
  else await runBenchmark(options);
} catch (error) {
  if (!(error instanceof UsageError)) throw error;
  console.error(`${error.message}\nSee npm run bench -- --help`);
  process.exitCode = 2;
}
