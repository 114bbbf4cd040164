import type { Contender } from '../harness/contender.js';
import { rateRatio } from '../harness/figures.js';
import type { Scenario, Variant } from '../harness/scenario.js';
import { bareAppends } from '../peers/bare-file.js';
import { bareHttp } from '../peers/bare-http.js';
import { bareRing, bareRingOnDisk } from '../peers/bare-ring.js';
import { oneByOne } from '../ringstation/feeds.js';
import { endToEnd } from '../ringstation/rounds.js';
import { cell } from './matrix/cell.js';
import { contentCells } from './matrix/contents.js';
import { mainEdgeCells, otherEdgeCells, SINGLE_REQUESTS, singleRequestCell } from './matrix/edges.js';
import { interfaceCells } from './matrix/interfaces.js';
import { layoutCells } from './matrix/layouts.js';
import { pipelineCells } from './matrix/pipelines.js';

const KIB = 1024;
const MIB = KIB * KIB;
const EXTREME_SIZES_BYTES = { '16 B': 16, '4 MiB': 4 * MIB };
const MIDDLE_SIZES_BYTES = { '1 KiB': KIB, '16 KiB': 16 * KIB, '256 KiB': 256 * KIB };

// Short rounds that are sized by time would shrink until they measured only a new station's first sync.
const USUAL_MESSAGES = 500_000;
const MOST_BYTES_A_ROUND = 120 * MIB;
const AWAITED_MESSAGES = 3000;
const WARM_UP_SHARE = 0.5;

/** A ceiling, and then the cells that are held against it. */
type Comparison = Contender[];

function atSize(name: string, sizeBytes: number, members: Comparison): Comparison {
  return members.map((member) => ({
    ...member,
    name: `${member.name} at ${name}`,
    note: undefined,
    sizeBytes,
  }));
}

function comparisons(): Comparison[] {
  const base = cell('base case');
  const singleRequests: Comparison = [{ ...bareHttp, messages: SINGLE_REQUESTS }, singleRequestCell()];
  return [
    [
      bareRingOnDisk,
      base,
      ...contentCells(),
      ...interfaceCells(),
      ...layoutCells(),
      ...pipelineCells(),
      ...mainEdgeCells(),
      ...otherEdgeCells(),
    ],
    singleRequests,
    [bareRing, cell('in memory', { station: { storageType: 'memory' } })],
    [
      { ...bareAppends, messages: AWAITED_MESSAGES },
      cell('awaited produce', { messages: AWAITED_MESSAGES, round: endToEnd(oneByOne) }),
    ],
    ...Object.entries(MIDDLE_SIZES_BYTES).map(([name, sizeBytes]) =>
      atSize(name, sizeBytes, [bareRingOnDisk, base]),
    ),
    ...Object.entries(EXTREME_SIZES_BYTES).flatMap(([name, sizeBytes]) => [
      atSize(name, sizeBytes, [bareRingOnDisk, base, ...mainEdgeCells()]),
      atSize(name, sizeBytes, singleRequests),
    ]),
  ];
}

// So that no consumer with the default batch size waits for the rest of its last batch.
const inTens = (count: number) => Math.ceil(count / 10) * 10;

function withVolume(contender: Contender, variant: Variant): Contender {
  const { messages = USUAL_MESSAGES, sizeBytes = variant.sizeBytes } = contender;
  const usual = Math.min(messages, MOST_BYTES_A_ROUND / sizeBytes);
  return {
    warmUpMessages: inTens(usual * Math.min(variant.scale, 1) * WARM_UP_SHARE),
    ...contender,
    messages: inTens(usual * variant.scale),
  };
}

export const matrix: Scenario = {
  name: 'matrix',
  summary:
    'one change at a time to a base case (disk, bytes, asyncProduce, a synchronous pool handler), ranked by the gap to the ceiling',
  sizesBytes: [100],
  isSurvey: true,
  plan(variant) {
    const sized = comparisons().map((members) => members.map((member) => withVolume(member, variant)));
    return {
      contenders: sized.flat(),
      figures: sized.flatMap(([ceiling, ...cells]) =>
        cells.map((contender) => rateRatio(ceiling!, contender)),
      ),
      rounds: variant.scale > 1 ? 1 : 3,
    };
  },
};
