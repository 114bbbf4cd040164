import type { Contender } from '../harness/contender.js';
import type { Scenario } from '../harness/scenario.js';
import { bareAppendsPaced } from '../peers/bare-file.js';
import { postMessagePaced, redisPaced } from '../peers/index.js';
import { ringstation, type RoundBuilder } from '../ringstation/contender.js';
import { poolHandler } from '../ringstation/pool.js';
import { LatencyLog, LEAD_IN_MESSAGES, PACED_RATE } from '../workload/latency.js';

const length = { messages: LEAD_IN_MESSAGES + PACED_RATE, warmUpMessages: 5 * PACED_RATE };

const paced: RoundBuilder = async (rig) => {
  const { station, producer, consumer, payloads, count } = rig;
  const log = new LatencyLog(count);
  const arrivals = { timesUs: log.arrivalsUs, firstSequence: (await station.stats()).produced + 1 };
  await consumer.consume(poolHandler(rig, 'readTimed', { arrivals }));
  return {
    async run() {
      await log.paceEach((index) => producer.produce({ message: payloads.bytes(index) }));
      await consumer.idle();
    },
    finish: () => log.percentiles(),
  };
};

const storedIn = (storageType: 'memory' | 'disk') =>
  ringstation({
    name: `${storageType} paced`,
    ...length,
    station: { storageType },
    keepsStation: true,
    round: paced,
  });

const beside = (peer: Contender) => ({ ...peer, ...length });

export const latency: Scenario = {
  name: 'latency',
  summary: `from the intended time of produce to a pool handler, at ${PACED_RATE.toLocaleString('en')} messages a second`,
  sizesBytes: [100],
  columns: ['p50Us', 'p99Us', 'p999Us'],
  plan() {
    const [memory, disk] = [storedIn('memory'), storedIn('disk')];
    const [posted, appended, redis] = [
      beside(postMessagePaced),
      beside(bareAppendsPaced),
      beside(redisPaced),
    ];
    return {
      contenders: [memory, posted, disk, appended, redis],
      figures: [
        { of: memory, over: posted, metric: 'p50Us', target: { atMost: 4 } },
        { of: disk, over: appended, metric: 'p50Us' },
        { of: disk, over: redis, metric: 'p50Us', target: { under: 1 } },
        { of: disk, over: redis, metric: 'p99Us', target: { under: 1 } },
      ],
    };
  },
};
