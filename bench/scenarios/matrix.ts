import type { Contender } from '../harness/contender.js';
import { rateRatio } from '../harness/figures.js';
import type { Scenario, Variant } from '../harness/scenario.js';
import { bareAppends } from '../peers/bare-file.js';
import { bareRing, bareRingOnDisk } from '../peers/bare-ring.js';
import { oneByOne } from '../ringstation/feeds.js';
import { endToEnd } from '../ringstation/rounds.js';
import { cell } from './matrix/cell.js';
import { contentCells } from './matrix/contents.js';
import { interfaceCells } from './matrix/interfaces.js';
import { layoutCells } from './matrix/layouts.js';

const KIB = 1024;
const OTHER_SIZES_BYTES = {
  '16 B': 16,
  '1 KiB': KIB,
  '16 KiB': 16 * KIB,
  '256 KiB': 256 * KIB,
  '4 MiB': 4 * KIB * KIB,
};
// Short rounds that are sized by time would shrink until they measured only a new station's first sync.
const MOST_A_ROUND = { messages: 1_000_000, bytes: 256 * KIB * KIB };

interface Comparison {
  ceiling: Contender;
  cells: Contender[];
}

// A multiple of ten, so that no consumer with the default batch size waits for the rest of its last batch.
function messagesAt({ sizeBytes, scale }: Variant): number {
  return Math.ceil((Math.min(MOST_A_ROUND.messages, MOST_A_ROUND.bytes / sizeBytes) * scale) / 10) * 10;
}

function compare(variant: Variant, ceiling: Contender, cells: Contender[]): Comparison {
  const sized = (contender: Contender) => ({
    sizeBytes: variant.sizeBytes,
    messages: messagesAt(variant),
    ...contender,
  });
  return { ceiling: sized(ceiling), cells: cells.map(sized) };
}

export const matrix: Scenario = {
  name: 'matrix',
  summary:
    'one change at a time to a base case (disk, bytes, asyncProduce, a synchronous pool handler), ranked by the gap to the ceiling',
  sizesBytes: [100],
  rounds: 1,
  isSurvey: true,
  plan(variant) {
    const comparisons: Comparison[] = [
      compare(variant, bareRingOnDisk, [
        cell('base case'),
        ...contentCells(),
        ...interfaceCells(),
        ...layoutCells(messagesAt(variant)),
      ]),
      compare(variant, bareRing, [cell('in memory', { station: { storageType: 'memory' } })]),
      { ceiling: bareAppends, cells: [cell('awaited produce', { round: endToEnd(oneByOne) })] },
      ...Object.entries(OTHER_SIZES_BYTES).map(([name, sizeBytes]) =>
        compare(
          { ...variant, sizeBytes },
          { ...bareRingOnDisk, name: `bare ring at ${name}`, note: undefined },
          [cell(name)],
        ),
      ),
    ];
    return {
      contenders: comparisons.flatMap(({ ceiling, cells }) => [ceiling, ...cells]),
      figures: comparisons.flatMap(({ ceiling, cells }) =>
        cells.map((contender) => rateRatio(ceiling, contender)),
      ),
    };
  },
};
