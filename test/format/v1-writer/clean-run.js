// The run that ends in close().
import { setTimeout as sleep } from 'node:timers/promises';
import { longText, numbers, ORDERS, SCHEMAS, YEAR_MS } from './contents.js';
import { fetchExactly, moduleOf, send, stationOf } from './steps.js';

const PIPELINE_MODULE = moduleOf(`
export async function scale(value, headers, inputs) {
  if (value === 8 && process.env.RUN === 'lastCrash') await new Promise(() => {});
  if (value === 3) throw new Error('not three');
  if (value === 4) return { processedMessage: null, processedHeaders: null };
  const to = value === 5 ? {} : { to: value % 2 ? 'odd' : 'even' };
  return { processedMessage: value * inputs.get('factor'), processedHeaders: to };
}
export const increment = (value, headers) => ({ processedMessage: value + 1, processedHeaders: headers });
`);

const KILLING_MODULE = moduleOf(`
export default (message) => (message.getSequenceNumber() === 10 ? process.exit(1) : new Promise(() => {}));
`);

async function segments(broker) {
  await stationOf(broker, 'orders');
  for (const order of ORDERS) await broker.produce({ stationName: 'orders', ...order });

  const history = await stationOf(broker, 'history', { compression: true });
  await send(broker, 'history', numbers(1, 10));
  await history.compact();
  for (const number of numbers(11, 340))
    await broker.produce({ stationName: 'history', message: longText(number), msgId: `h${number}` });
  await history.compact();
  await history.update({ compression: false });
  await send(broker, 'history', numbers(341, 410));
  await history.compact();
  await send(broker, 'history', numbers(411, 415));

  const tiered = await stationOf(broker, 'tiered', { compression: true });
  await send(broker, 'tiered', [1, 2, 3]);
  await tiered.compact();
  await tiered.update({ compression: false });
  await send(broker, 'tiered', [4, 5, 6]);
  await tiered.compact();
  await send(broker, 'tiered', [7, 8, 9, 10, 11]);
  await tiered.compact();
}

async function removals(broker) {
  const purged = await stationOf(broker, 'purged');
  await send(broker, 'purged', [1, 2]);
  await broker.produce({ stationName: 'purged', message: 'never', delayMs: 3_600_000 });
  await purged.purge();
  await send(broker, 'purged', [3]);

  for (const stationName of ['drop-oldest', 'drop-newest']) {
    await stationOf(broker, stationName);
    await broker.consumer({ stationName, consumerName: 'slow' });
    await send(broker, stationName, numbers(1, 5));
  }

  await stationOf(broker, 'queue');
  await send(broker, 'queue', numbers(1, 5));
  const jobs = await fetchExactly(await broker.consumer({ stationName: 'queue', consumerName: 'worker' }), 5);
  for (const index of [0, 1, 3]) jobs[index].ack();

  await stationOf(broker, 'aging');
  await send(broker, 'aging', ['old']);
  const [old] = await (await broker.consumer({ stationName: 'aging', consumerName: 'reader' })).fetch();
  old.deadLetter('old');
}

async function groups(broker) {
  const station = await stationOf(broker, 'jobs');
  await send(broker, 'jobs', numbers(1, 10));
  const consumerOf = (consumerName, options) =>
    broker.consumer({ stationName: 'jobs', consumerName, ...options });

  await consumerOf('unstarted');
  await consumerOf('deleted');
  await station.deleteGroup('deleted');
  for (const message of await fetchExactly(await consumerOf('finished'), 10)) message.ack();
  const held = await fetchExactly(await consumerOf('gaps'), 10);
  for (const sequence of [1, 2, 4, 5, 8, 9]) held[sequence - 1].ack();
  // A small change after a save is appended to the group's record instead of replacing it.
  await sleep(500);
  held[9].ack();

  const retrying = await consumerOf('retrying', { startConsumeFromSequence: 8 });
  const [twice, once, resting] = await fetchExactly(retrying, 3);
  resting.delay(150 * YEAR_MS);
  twice.nack();
  (await fetchExactly(retrying, 1))[0].delay(3_600_000);
  once.delay(3_600_000);

  const suspects = await consumerOf('suspects', { startConsumeFromSequence: 9, parallelism: 2 });
  await suspects.consume({ module: KILLING_MODULE });
  // Both die with the thread. The first then runs alone, for ever, and the second waits for it.
  await sleep(2000);
}

async function deadLetters(broker) {
  await stationOf(broker, 'failed');
  const station = await stationOf(broker, 'failing');
  for (const message of ['open', 'dropped', 'resent', 'failed again'])
    await broker.produce({
      stationName: 'failing',
      message,
      producerPartitionKey: 'k',
      headers: { h: message },
    });
  const consumer = await broker.consumer({ stationName: 'failing', consumerName: 'worker' });
  for (const message of await fetchExactly(consumer, 4)) message.deadLetter(`because ${message.getData()}`);
  await consumer.idle();
  await station.compact();
  await station.dropDeadLetters([2]);
  await station.resendDeadLetters([4]);
  (await fetchExactly(consumer, 1))[0].deadLetter('once more');
  await consumer.idle();
  await consumer.stop();
  await station.resendDeadLetters([3]);
}

async function schemas(broker) {
  for (const [name, versions] of Object.entries(SCHEMAS)) {
    for (const [schemaContent, message] of versions) {
      const options = name === 'protobuf' ? { messageStructName: 'Reading' } : {};
      await broker.createSchema({ schemaName: name, schemaType: name, schemaContent, ...options });
      await stationOf(broker, name);
      await broker.produce({ stationName: name, message });
    }
  }
  await broker.activateSchema({ name: 'json', version: 1 });
  const producer = await broker.producer({ stationName: 'json', onInvalid: 'deadLetter' });
  await producer.produce({ message: { b: 3 } });
}

async function pipelines(broker) {
  for (const name of ['pipeline', 'even', 'odd', 'mirror', 'scratch', 'kept']) await stationOf(broker, name);
  const step = { module: PIPELINE_MODULE, asJson: true };
  const scale = { ...step, name: 'scale', export: 'scale', inputs: new Map([['factor', 10]]) };
  const increment = { ...step, name: 'increment', export: 'increment' };
  await broker.attachFunction({ stationName: 'pipeline', ...scale, parallelism: 1, maxAckTimeMs: Infinity });
  await broker.attachFunction({ stationName: 'pipeline', ...increment });
  await broker.attachSink({ stationName: 'pipeline', name: 'by-parity', headerName: 'to' });
  await send(broker, 'pipeline', [1]);
  await broker.idle();
  await broker.attachSink({ stationName: 'pipeline', name: 'copy', toStation: 'mirror' });
  await send(broker, 'pipeline', numbers(2, 5));

  await broker.attachFunction({ stationName: 'scratch', ...increment });
  await broker.attachSink({ stationName: 'scratch', name: 'keep', toStation: 'kept' });
  await broker.consumer({ stationName: 'scratch', consumerName: 'reader' });
  await broker.produce({ stationName: 'scratch', message: 1, producerPartitionNumber: 1 });
  await broker.idle();
}

async function delays(broker) {
  await stationOf(broker, 'later');
  const delay = (message, delayMs) =>
    broker.produce({ stationName: 'later', message, delayMs, msgId: message, headers: { h: message } });
  await delay('released', 1);
  await broker.idle();
  await delay('in 250 years', 250 * YEAR_MS);
  await delay('in 150 years', 150 * YEAR_MS);
  await delay('in a week', 7 * 86_400_000);
}

export async function cleanRun(broker) {
  await send(broker, 'unsynced', ['after the gap']);
  await send(broker, 'torn', ['second']);
  // idle() waits for delayed messages and running consumers, so those come last.
  for (const part of [segments, removals, deadLetters, schemas, pipelines, delays, groups])
    await part(broker);
  await broker.close({ timeoutMs: 100 });
}
