import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import {
  fastqCallbacks,
  fastqPromises,
  piscina,
  postMessage,
  threadStream,
  threadStreamBuffers,
  threadStreamJoined,
} from '../peers/index.js';
import { throughputContenders } from '../ringstation/throughput.js';

const TARGET_SIZE_BYTES = 100;

export const memory: Scenario = {
  name: 'memory',
  summary: 'produce, consume and ack in memory, beside in-process queues',
  sizesBytes: [TARGET_SIZE_BYTES],
  plan({ sizeBytes }) {
    const ours = throughputContenders('memory');
    return {
      contenders: [
        ...ours,
        threadStream,
        threadStreamBuffers,
        threadStreamJoined,
        piscina,
        postMessage,
        fastqPromises,
        fastqCallbacks,
      ],
      figures: ours.flatMap((contender) => [
        rateRatio(contender, threadStream, sizeBytes === TARGET_SIZE_BYTES ? 2 : undefined),
        rateRatio(contender, threadStreamBuffers),
        rateRatio(contender, threadStreamJoined),
      ]),
    };
  },
};
