import assert from 'node:assert/strict';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect as connectBare } from '@nats-io/transport-node';
import { connect } from 'ringstation';
import { defer } from '../../helpers/broker.js';
import { range, textOf } from '../../helpers/lists.js';
import { startNats, startNatsCluster } from '../../helpers/nats.js';
import { startProgram } from '../../helpers/program.js';
import { until } from '../../helpers/until.js';

/** A busy machine may take long over a handshake. */
export const PATIENT = { threads: 1, timeoutMs: 20_000, reconnectIntervalMs: 100 };

/** An election takes up to nine seconds, and may have to be repeated. */
export const ELECTIONS_MS = 90_000;

export const SHOUT =
  'data:text/javascript,export default (p, h) => ({ processedMessage: Buffer.from(p + "!"), processedHeaders: h })';

export const sorted = (texts) => [...texts].toSorted((a, b) => a.localeCompare(b));
export const numbered = (count, from = 1) => range(from, from + count - 1).map(String);

export async function ownNats(t, options) {
  const nats = await startNats(options);
  defer(t, () => nats.stop());
  return nats;
}

/** With `isFormed`, it resolves once a stream can have three replicas. */
export async function ownCluster(t, { isFormed = false, ...options } = {}) {
  const cluster = await startNatsCluster(options);
  defer(t, () => cluster.stop());
  if (isFormed) {
    const { manager } = await bare(t, cluster.servers);
    await until(
      () => manager.streams.add({ name: 'probe', num_replicas: 3 }).catch(() => false),
      ELECTIONS_MS,
    );
  }
  return cluster;
}

/** A broker that closes when the test ends. */
export async function join(t, options) {
  const warnings = [];
  const logger = { warn: (fields, message) => warnings.push({ ...fields, message }) };
  const broker = await connect({ ...PATIENT, logger, ...options });
  defer(t, () => broker.close({ timeoutMs: 100 }));
  return { broker, warnings };
}

/** A server of the test's own, and a broker on it. */
export async function joinOwn(t, serverOptions = {}, options = {}) {
  const nats = await ownNats(t, serverOptions);
  return { nats, ...(await join(t, { servers: nats.address, ...options })) };
}

/** The list of texts that a new consumer has handled so far. */
export async function handledBy(broker, stationName, options = {}) {
  const consumer = await broker.consumer({ stationName, consumerName: 'billing', ...options });
  const texts = [];
  await consumer.consume((message) => void texts.push(textOf(message)));
  return texts;
}

export async function bare(t, servers) {
  const connection = await connectBare({ servers, maxReconnectAttempts: -1, reconnectTimeWait: 100 });
  defer(t, () => connection.close());
  return { connection, manager: await jetstreamManager(connection, { checkAPI: false, timeout: 1000 }) };
}

export async function fill(broker, stationName, texts, optionsOf = (_text) => ({})) {
  const producer = await broker.producer({ stationName });
  await producer.produceBatch(texts.map((message) => ({ message, ...optionsOf(message) })));
}

export async function textsIn(broker, name, partition = 1) {
  const station = await broker.station({ name });
  return (await station.read({ partition, limit: 10_000 })).map(textOf);
}

/** Runs app.mjs. `events(name)` gives those of its lines that have this field, and throws if it has failed. */
export async function startApp(t, { options, env, ...plan }) {
  const argument = JSON.stringify({ options: { ...PATIENT, ...options }, ...plan });
  const program = startProgram(t, new URL('app.mjs', import.meta.url), [argument], {
    env: { ...process.env, ...env },
  });
  const all = [];
  let parsedLength = 0;
  const events = (name) => {
    const lines = program.stdout.slice(parsedLength, (parsedLength = program.stdout.lastIndexOf('\n') + 1));
    for (const line of lines.split('\n').slice(0, -1)) all.push(JSON.parse(line));
    assert.equal(program.stderr || all.find(({ error }) => error)?.error, undefined);
    return all.filter((event) => name in event);
  };
  await until(() => events('ready').length, 60_000);
  return {
    events,
    handled: (name) => events('handled').filter(({ group }) => group === name),
    stopProducing: () => (program.child.stdin.end(), until(() => events('finished').length, 60_000)),
    kill: () => (program.child.kill('SIGKILL'), program.exited),
  };
}
