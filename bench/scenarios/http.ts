import { rateRatio } from '../harness/figures.js';
import type { Program } from '../harness/program.js';
import type { Scenario } from '../harness/scenario.js';
import { redisProducing } from '../peers/index.js';
import type { Order } from '../programs/http-producer.js';
import { ringstation, type RoundBuilder } from '../ringstation/contender.js';
import { serveTo } from '../ringstation/gateway.js';
import { producing } from '../ringstation/rounds.js';

let started: Promise<Program> | undefined;

const overHttp: RoundBuilder = async (rig) => {
  const client = await (started ??= serveTo('http-producer', rig));
  return producing(({ station, count }) => client.ask({ stationName: station.name, count } satisfies Order))(
    rig,
  );
};

export const http: Scenario = {
  name: 'http',
  summary: 'batch produce over HTTP from another process, beside producing to Redis Streams',
  sizesBytes: [100],
  plan() {
    const ours = ringstation({
      name: 'over HTTP',
      note: 'Confirmed after fdatasync. NDJSON, of which each line is checked; batches and pipelining as for Redis.',
      round: overHttp,
    });
    return { contenders: [ours, redisProducing], figures: [rateRatio(ours, redisProducing, 2)] };
  },
};
