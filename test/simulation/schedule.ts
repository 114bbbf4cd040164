import { Directory } from './disk/directory.ts';
import { FAULTS } from './disk/hazards.ts';
import { Life } from './life.ts';
import { Random } from './random.ts';
import { Trace } from './trace.ts';
import { CatalogWorkload } from './workloads/catalog.ts';
import { LogWorkload } from './workloads/log.ts';
import { PipelineWorkload } from './workloads/pipeline.ts';

const WORKLOADS = { log: LogWorkload, pipeline: PipelineWorkload, catalog: CatalogWorkload };
const UNDISTURBED = { faults: [], cutAfterCalls: Infinity };
/** Nothing; a round trip; a save of the journal; a round of housekeeping; the sealing of quiet logs. */
const PAUSES_MS = [0, 0, 0, 0, 1, 1, 4, 4, 64, 64, 64, 1200, 1200, 32_000];

/**
 * Lives a few lives on one disk, each ended by a crash or a power cut, and then an undisturbed one that audits
 * everything. The seed decides all that `focus` does not: the `workload`, its `traits`, the `faults`, and the
 * `lives`, each with its `steps`, `cutAfterCalls`, `ending`, and the `fates` of what is unsynced.
 */
export async function runSchedule(seed, focus = {}, print) {
  const random = new Random(seed);
  const trace = new Trace(print);
  const machine = {
    root: new Directory(),
    random,
    trace,
    nowMs: 0,
    segmentBytes: random.pick([700, 2000, 20_000]),
  };
  const name =
    focus.workload ?? random.pick(['log', 'log', 'log', 'pipeline', 'pipeline', 'pipeline', 'catalog']);
  const workload = new WORKLOADS[name](random, focus.traits);
  const faults = focus.faults ?? (random.chance(0.5) ? [] : FAULTS.filter(() => random.chance(0.4)));
  trace.note(`${name} ${JSON.stringify(workload.traits)}`);

  const live = async (plan, program) => {
    const life = new Life(machine, plan);
    await life.run(() => program(life));
    machine.nowMs = life.loop.nowMs + random.pick([1, 64, 2000]);
    return life;
  };
  try {
    for (const given of focus.lives ?? Array.from({ length: random.between(2, 5) })) {
      const { ending, steps, ...plan } = {
        faults,
        steps: random.between(3, 20),
        cutAfterCalls: random.between(0, random.pick([12, 60, 120, 250])),
        ending: random.pick(['power cut', 'power cut', 'process crash']),
        ...given,
      };
      const life = await live(plan, (life) => work(life, workload, steps));
      trace.event(ending);
      if (!life.broker) trace.count('ends during recovery');
      if (life.hasClosedCleanly) trace.count('clean closes');
      if (ending === 'power cut')
        machine.root.losePower(life.hazards.fates(), (length) => random.bytes(length));
      else if (life.hazards.hasFailedSync && random.chance(0.3)) machine.root.evict();
      workload.ended(life, ending === 'power cut');
    }
    await live(UNDISTURBED, (life) => finish(life, workload));
  } catch (cause) {
    const options = Object.keys(focus).length > 0 ? ` --focus '${JSON.stringify(focus)}'` : '';
    const replay = `npm run simulate -- --seed ${seed} --schedules 1${options} --trace`;
    throw new Error(`Seed ${seed} (${name}): ${cause.message}\nReplay: ${replay}`, { cause });
  }
  return trace;
}

async function work(life, workload, steps) {
  const { random } = life;
  await life.connect();
  await workload.open(life);
  const running = [];
  for (; steps > 0 && !life.hazards.isCut; steps--) {
    running.push(life.attempt(() => workload.step(life)));
    await life.sleep(random.pick(PAUSES_MS));
  }
  if (random.chance(0.5)) return;
  await Promise.all(running);
  await life.close();
}

async function finish(life, workload) {
  await life.connect();
  await workload.open(life);
  await workload.finish(life);
  await life.close();
}
