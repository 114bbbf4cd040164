import type { ScenarioResult } from '../harness/results.js';
import type { Machine } from './machine.js';
import { formatNumber } from './text.js';

const TITLES = new Map([
  ['disk', 'On disk'],
  ['memory', 'In memory'],
]);

const WIDTH = 820;
const MARGIN = 24;
const BARS_LEFT = 370;
const LONGEST_BAR = 340;
const ROW = 24;
const BAR = 15;

// It has a background of its own, because a page's theme need not be the one that the browser prefers.
const STYLE = `
  svg { --page: #fff; --edge: #d1d9e0; --ink: #1f2328; --faint: #59636e; --ours: #0969da; --peer: #8c959f }
  @media (prefers-color-scheme: dark) {
    svg { --page: #0d1117; --edge: #3d444d; --ink: #f0f6fc; --faint: #9198a1; --ours: #4493f8; --peer: #656c76 }
  }
  text { font: 13px system-ui, 'Segoe UI', Helvetica, Arial, sans-serif; fill: var(--ink) }
  text.title { font-size: 16px; font-weight: 600 }
  text.ours { font-weight: 600 }
  text.ceiling, text.note { fill: var(--faint) }
  rect.page { fill: var(--page); stroke: var(--edge) }
  rect.ours { fill: var(--ours) }
  rect.peer { fill: var(--peer) }
  rect.ceiling { fill: none; stroke: var(--peer); stroke-dasharray: 3 2 }
`;

export const isCharted = (scenario: string): boolean => TITLES.has(scenario);

/** A panel of bars for each size on disk and in memory, each on a linear scale of its own. */
export function drawChart(results: ScenarioResult[], { cpu, cores, node }: Machine): string {
  const rows = [
    ...results.filter(({ scenario }) => isCharted(scenario)).flatMap((result) => [...panel(result), '']),
    text(
      'note',
      MARGIN,
      `Messages a second from produce to ack; medians of one run. ${cpu}, ${cores} cores, Node ${node}.`,
    ),
  ];
  const height = rows.length * ROW + 2 * MARGIN - (ROW - BAR);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">`,
    '<title>Messages a second of Ringstation and its peers</title>',
    `<style>${STYLE}</style>`,
    `<rect class="page" x="0.5" y="0.5" width="${WIDTH - 1}" height="${height - 1}" rx="8"/>`,
    ...rows.flatMap((row, index) =>
      row ? `<g transform="translate(0 ${MARGIN + index * ROW})">${row}</g>` : [],
    ),
    '</svg>\n',
  ].join('\n');
}

function panel({ scenario, sizeBytes, contenders }: ScenarioResult): string[] {
  const bars = contenders
    .flatMap((contender) =>
      contender.status === 'measured' ? { name: contender.name, rate: contender.medians.rate ?? 0 } : [],
    )
    .toSorted((a, b) => b.rate - a.rate);
  return [
    text('title', MARGIN, `${TITLES.get(scenario)}, ${sizeBytes.toLocaleString('en')} B`),
    ...bars.map(({ name, rate }) => {
      const kind = kindOf(name);
      const width = Math.max(1, Math.round((rate / bars[0]!.rate) * LONGEST_BAR));
      return [
        text(kind, MARGIN, kind === 'ceiling' ? `${name} (the ceiling)` : name.replace(` ${scenario} `, ' ')),
        `<rect class="${kind}" x="${BARS_LEFT}" width="${width}" height="${BAR}" rx="2"/>`,
        text(kind, BARS_LEFT + width + 8, formatNumber(rate)),
      ].join('');
    }),
  ];
}

function kindOf(name: string): string {
  if (name.startsWith('Ringstation')) return 'ours';
  return name.startsWith('bare ring') ? 'ceiling' : 'peer';
}

function text(kind: string, x: number, content: string): string {
  const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text class="${kind}" x="${x}" y="12">${escaped}</text>`;
}
