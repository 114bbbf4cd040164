import type { Message } from 'ringstation';
import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { redisStreams } from '../peers/index.js';
import { ringstation, type Rig } from '../ringstation/contender.js';
import { poolHandler } from '../ringstation/pool.js';
import { draining } from '../ringstation/rounds.js';
import { Countdown } from '../workload/countdown.js';

function readAndAck({ tally }: Rig, message: Message): void {
  tally.readBytes(message.getData());
  message.ack();
}

const ways: Record<string, (rig: Rig) => Promise<unknown>> = {
  'consume on the pool': (rig) => rig.consumer.consume(poolHandler(rig, 'read')),
  'consumeBatch on the pool': (rig) => rig.consumer.consumeBatch(poolHandler(rig, 'readBatch')),
  consume: ({ consumer, tally }) => consumer.consume((message) => tally.readBytes(message.getData())),
  consumeBatch: ({ consumer, tally }) =>
    consumer.consumeBatch((messages) => {
      for (const message of messages) tally.readBytes(message.getData());
    }),
  "on('message')"(rig) {
    const deliveries = new Countdown(rig.count);
    rig.consumer.on('message', (message) => {
      readAndAck(rig, message);
      deliveries.tick();
    });
    return deliveries.done;
  },
  async 'for await'(rig) {
    let read = 0;
    for await (const message of rig.consumer) {
      readAndAck(rig, message);
      if (++read === rig.count) break;
    }
  },
  async fetch(rig) {
    for (let read = 0; read < rig.count;) {
      const messages = await rig.consumer.fetch();
      for (const message of messages) readAndAck(rig, message);
      read += messages.length;
    }
  },
};

export const receive: Scenario = {
  name: 'receive',
  summary: 'each way to receive draining a backlog on disk, beside Redis Streams end to end',
  sizesBytes: [100],
  plan() {
    const ours = Object.entries(ways).map(([name, way]) => ringstation({ name, round: draining(way) }));
    return {
      contenders: [...ours, redisStreams],
      figures: ours.map((contender) => rateRatio(contender, redisStreams)),
    };
  },
};
