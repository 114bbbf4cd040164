import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { bareRing } from '../peers/bare-ring.js';
import {
  fastqCallbacks,
  fastqPromises,
  piscina,
  postMessage,
  threadStream,
  threadStreamBuffers,
  threadStreamJoined,
} from '../peers/index.js';
import {
  callingThreadContenders,
  poolContenders,
  withAsyncHandler,
  withStrings,
  writingStrings,
} from '../ringstation/throughput.js';

const TARGET_SIZE_BYTES = 100;

export const memory: Scenario = {
  name: 'memory',
  summary: 'produce, consume and ack in memory, beside in-process queues',
  sizesBytes: [TARGET_SIZE_BYTES],
  plan({ sizeBytes }) {
    const ours = Object.values(poolContenders('memory'));
    const onCallingThread = callingThreadContenders();
    const target = (ratio: number) => (sizeBytes === TARGET_SIZE_BYTES ? ratio : undefined);
    return {
      contenders: [
        ...ours,
        writingStrings,
        withStrings,
        ...Object.values(onCallingThread),
        withAsyncHandler,
        threadStream,
        threadStreamBuffers,
        threadStreamJoined,
        piscina,
        postMessage,
        fastqPromises,
        fastqCallbacks,
        bareRing,
      ],
      figures: [
        ...ours.flatMap((contender) => [
          rateRatio(contender, threadStream),
          rateRatio(contender, threadStreamBuffers),
          rateRatio(contender, threadStreamJoined),
          rateRatio(contender, bareRing),
        ]),
        rateRatio(writingStrings, threadStream, target(2)),
        rateRatio(withStrings, threadStream),
        rateRatio(onCallingThread.asyncProduce, fastqPromises),
        rateRatio(onCallingThread.produceBatch, fastqPromises, target(1)),
        ...Object.values(onCallingThread).map((contender) => rateRatio(contender, fastqCallbacks)),
        rateRatio(withAsyncHandler, fastqPromises),
      ],
    };
  },
};
