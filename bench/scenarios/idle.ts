import { setTimeout as sleep } from 'node:timers/promises';
import type { Scenario } from '../harness/scenario.js';
import { ringstation, type RoundBuilder } from '../ringstation/contender.js';
import { endToEnd } from '../ringstation/rounds.js';

// Long enough for the last acks to be saved.
const SETTLE_MS = 300;
const IDLE_MS = 2000;

const idleAfterTraffic: RoundBuilder = async (rig) => {
  const bystander = await rig.broker.consumer({ stationName: 'quiet', consumerName: 'bystander' });
  await bystander.consume(() => {});
  const traffic = await endToEnd()(rig);
  await traffic.run();
  await sleep(SETTLE_MS);

  let cpuPercent = 0;
  return {
    async run() {
      const before = process.cpuUsage();
      await sleep(IDLE_MS);
      const { user, system } = process.cpuUsage(before);
      cpuPercent = ((user + system) / 1000 / IDLE_MS) * 100;
    },
    async finish() {
      await bystander.stop();
      return { cpuPercent };
    },
  };
};

export const idle: Scenario = {
  name: 'idle',
  summary: 'CPU of the whole process while consumers wait, on the pool and on the calling thread',
  sizesBytes: [100],
  columns: ['cpuPercent', 'peakRssMb'],
  plan() {
    const ours = ringstation({ name: 'idle', messages: 1000, round: idleAfterTraffic });
    return {
      rounds: 3,
      contenders: [ours],
      figures: [{ of: ours, metric: 'cpuPercent', target: { under: 1 } }],
    };
  },
};
