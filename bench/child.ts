import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import type { Contender, Session, Stage } from './harness/contender.js';
import type { Readings } from './harness/metrics.js';
import { MissingError } from './harness/missing.js';
import type { Assignment, Reply, Request } from './harness/protocol.js';
import { timeRound } from './harness/time-round.js';
import { scenarios } from './scenarios/index.js';
import { Payloads } from './workload/payloads.js';
import { Tally } from './workload/tally.js';

let opened: { contender: Contender; stage: Stage; session: Session };

async function open({ scenario, variant, contender: contenderName, dir }: Assignment): Promise<void> {
  const chosen = scenarios.find(({ name }) => name === scenario);
  const contender = chosen?.plan(variant).contenders.find(({ name }) => name === contenderName);
  assert(contender);
  const stage = {
    payloads: new Payloads(contender.sizeBytes ?? variant.sizeBytes, chosen?.carriesOrders),
    tally: new Tally(),
    dir,
    threads: variant.threads,
  };
  opened = { contender, stage, session: await contender.open(stage) };
}

async function serve(request: Request): Promise<Readings> {
  if (request.type === 'round') {
    return timeRound(opened.session, opened.stage, request.count, opened.contender);
  }
  await (request.type === 'open' ? open(request) : opened.session.close?.());
  return {};
}

function reply(message: Reply): void {
  process.send?.(message);
}

process.on('message', (request: Request) => {
  serve(request).then(
    (readings) => reply({ type: 'done', readings }),
    (error: unknown) =>
      reply(
        error instanceof MissingError
          ? { type: 'missing', reason: error.message }
          : { type: 'failed', reason: inspect(error) },
      ),
  );
});

// The harness was killed outright and cannot end this process group, so the group ends itself.
process.on('disconnect', () => process.kill(-process.pid, 'SIGKILL'));
