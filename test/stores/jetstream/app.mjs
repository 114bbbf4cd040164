// An app that consumes, and perhaps produces until its input ends. It prints a line of JSON for all that it does.
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'ringstation';

const { options, consumers = [], produces, hangsAt } = JSON.parse(process.argv[2]);
const print = (event) => console.log(JSON.stringify(event));

const broker = await connect({ ...options, logger: { warn: (_, warning) => print({ warning }) } });
for (const consumerOptions of consumers) {
  const consumer = await broker.consumer(consumerOptions);
  consumer.done.catch((error) => print({ error: error.stack }));
  await consumer.consume(async (message) => {
    const handled = message.getData().toString();
    if (handled === hangsAt) await new Promise(() => print({ hanging: handled }));
    print({ handled, group: consumerOptions.consumerName, sequence: message.getSequenceNumber() });
  });
}
print({ ready: true });

process.stdin.resume();
if (produces) {
  const { stationName, prefix } = produces;
  const producer = await broker.producer({ stationName });
  for (let count = 0; !process.stdin.readableEnded; await sleep(150)) {
    const texts = [1, 2, 3].map(() => `${prefix}${++count}`);
    await producer.produceBatch(texts.map((message) => ({ message, ackWaitSec: 120 })));
    for (const confirmed of texts) print({ confirmed });
  }
  print({ finished: true });
}
