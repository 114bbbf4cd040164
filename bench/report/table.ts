import type { FigureResult, Target } from '../harness/figures.js';
import { metrics, valuesOf, type Metric } from '../harness/metrics.js';
import type { Options } from '../harness/options.js';
import type { ContenderResult, ScenarioResult } from '../harness/results.js';
import type { Machine } from './machine.js';
import { alignColumns, formatNumber } from './text.js';

export function heading({ cpu, cores, memoryGib, system, node }: Machine, options: Options): string {
  return [
    `${cpu}, ${cores} cores, ${memoryGib} GiB, ${system}, Node ${node}`,
    `Medians of the rounds; threads: ${options.threads ?? 'default'}; volume: ${Math.round(options.scale * 100)}%; data in ${options.dataDir}`,
    ...(options.syncMs ? [`Every sync takes ${options.syncMs} ms longer (--sync-ms ${options.syncMs})`] : []),
  ].join('\n');
}

export function scenarioTable(result: ScenarioResult): string {
  const { scenario, sizeBytes, summary, rounds, columns, contenders, figures } = result;
  const contenderRows = [
    ['', ...columns.map((metric) => metrics[metric].heading), `range of ${rounds}`, 'messages a round'],
    ...contenders.map((contender) => contenderRow(contender, columns)),
  ];
  const figureRows = figures.length > 0 ? [['', 'measured', 'target'], ...figures.map(figureRow)] : [];
  const problems = contenders.flatMap((contender) =>
    contender.status === 'measured' ? [] : `${contender.name}, ${contender.status}: ${contender.reason}`,
  );
  return section(`${scenario}, ${sizeBytes.toLocaleString('en')} B: ${summary}`, [
    alignColumns(contenderRows),
    alignColumns(figureRows),
    problems,
  ]);
}

export function footer(results: ScenarioResult[]): string {
  const notes = results
    .flatMap(({ contenders }) => contenders)
    .flatMap(({ name, note }) => (note === undefined ? [] : `${name}: ${note}`));
  const targets = results.flatMap(({ figures }) => figures).filter(({ target }) => target);
  const counted = (met: boolean | undefined) => targets.filter((figure) => figure.met === met).length;
  return [
    notes.length > 0 ? section('What each guarantees, and how it is driven', [[...new Set(notes)]]) : '',
    `Targets: ${counted(true)} met, ${counted(false)} missed, ${counted(undefined)} not measured.`,
  ].join('\n\n');
}

function section(title: string, blocks: string[][]): string {
  const indented = blocks.filter((lines) => lines.length > 0).map((lines) => `  ${lines.join('\n  ')}`);
  return `\n${[title, ...indented].join('\n\n')}`;
}

function contenderRow(contender: ContenderResult, columns: Metric[]): string[] {
  if (contender.status !== 'measured') return [contender.name, contender.status];
  const { name, medians, rounds, messagesPerRound } = contender;
  const firstColumn = valuesOf(rounds, columns[0] ?? 'rate');
  return [
    name,
    ...columns.map((metric) => formatNumber(medians[metric], metrics[metric].unit)),
    firstColumn.length > 0
      ? `${formatNumber(Math.min(...firstColumn))} – ${formatNumber(Math.max(...firstColumn))}`
      : '-',
    messagesPerRound.toLocaleString('en'),
  ];
}

function describeTarget(target: Target): string {
  if ('atLeast' in target) return `≥ ${target.atLeast}`;
  return 'atMost' in target ? `≤ ${target.atMost}` : `< ${target.under}`;
}

function figureRow({ label, unit, value, target, met }: FigureResult): string[] {
  const measured = [label, formatNumber(value, unit)];
  if (!target) return measured;
  const bound = describeTarget(target);
  if (met === undefined) return [...measured, bound + unit, 'not measured'];
  return [...measured, bound + unit, met ? 'met' : 'MISSED'];
}
