import assert from 'node:assert/strict';
import type { Contender } from '../harness/contender.js';
import { mark, MARK_BYTES } from '../workload/functions.js';

export const bareFunction: Contender = {
  name: 'bare loop',
  note: 'No queue and no disk: one thread calls the function on payloads that it already has.',
  open: async ({ payloads, tally }) => ({
    prepare: (count) => ({
      run() {
        const headers = {};
        for (let index = 0; index < count; index++) {
          const payload = payloads.bytes(index);
          assert(mark(payload, headers).processedMessage.length === payload.length + MARK_BYTES);
          tally.readBytes(payload);
        }
      },
    }),
  }),
};
