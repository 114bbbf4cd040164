import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Contender } from '../harness/contender.js';
import { Program } from '../harness/program.js';
import type { Scenario } from '../harness/scenario.js';
import type { FirstMessage } from '../programs/first-message.js';
import { readBackAndRemove } from '../ringstation/read-back.js';

function starting(name: string, note: string, hasBroker: boolean): Contender {
  return {
    name,
    note,
    messages: 1,
    repeats: 3,
    async open({ payloads, tally, dir }) {
      const payloadPath = join(dir, 'payload');
      const dataDir = hasBroker ? join(dir, 'data') : undefined;
      writeFileSync(payloadPath, payloads.bytes(0));
      let program: Program;
      return {
        prepare: () => ({
          run() {
            program = Program.start('first-message', { payloadPath, dataDir } satisfies FirstMessage);
            return program.next();
          },
          async finish() {
            await program.succeeded();
            if (dataDir) await readBackAndRemove(dataDir, tally);
            else tally.readBytes(readFileSync(payloadPath));
          },
        }),
      };
    },
  };
}

export const start: Scenario = {
  name: 'start',
  summary: "import, connect and a first confirmed message, beside Node's own start",
  sizesBytes: [100],
  columns: ['elapsedMs'],
  plan() {
    const ours = starting(
      'Ringstation first message',
      'From the spawn of a process, in a new data directory.',
      true,
    );
    const bare = starting('Node alone', 'The same program, up to where it would import the package.', false);
    return {
      contenders: [ours, bare],
      figures: [{ of: ours, minus: bare, metric: 'elapsedMs', target: { under: 150 } }],
    };
  },
};
