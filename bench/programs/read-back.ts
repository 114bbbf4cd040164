import { connect } from 'ringstation';
import { Tally } from '../workload/tally.js';
import { given, say } from './talk.js';

const tally = new Tally();
const broker = await connect(given<{ dataDir: string }>());
const consumer = await broker.consumer({ stationName: 'events', consumerName: 'reader' });
await consumer.consume((message) => tally.readBytes(message.getData()));
await consumer.idle();
await broker.close();
say(tally.totals());
