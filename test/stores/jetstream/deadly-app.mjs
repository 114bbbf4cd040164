// Prints each message that it handles, and is ended by message 3.
import { writeSync } from 'node:fs';
import { connect } from 'ringstation';

const [servers, how, maxMsgDeliveries] = process.argv.slice(2);
const broker = await connect({ servers, timeoutMs: 20_000, logger: { warn() {} } });
const consumer = await broker.consumer({
  stationName: 'jobs',
  consumerName: 'workers',
  maxMsgDeliveries: Number(maxMsgDeliveries),
});
await consumer.consume((message) => {
  const text = String(message.getData());
  if (text !== '3') writeSync(1, `${text}#${message.getDeliveryCount()}\n`);
  else if (how === 'exit') process.exit(1);
  else process.kill(process.pid, 'SIGKILL');
});
await consumer.idle();
await broker.close();
