// Starting a broker's threads costs more than most tests do, so one that a test leaves as new goes to the next.
import { after } from 'node:test';
import { defer, openBroker } from './broker.js';

const wholeFile = { after };
let spare;

// Registered here, because inside a test `after` would belong to that test.
defer(wholeFile, () => (spare = undefined));

/** Destroys every station, unless something would outlast that: a running handler, or a schema. */
async function makeAsNew(broker, consumers) {
  if (!broker.isConnected() || (await broker.schemas()).length > 0) return false;
  const groups = (await broker.stats()).stations.flatMap((station) => station.groups);
  if (groups.some(({ inFlight }) => inFlight > 0)) return false;
  await Promise.allSettled(consumers.map((consumer) => consumer.stop()));
  for (const station of await broker.stations()) await station.destroy();
  return true;
}

/**
 * Like openBroker, but the broker may have served earlier tests, so it gives no warnings: they depend on earlier ones.
 * Those in `consumers` at the end are stopped in good order, where others just see their station go.
 */
export async function borrowBroker(t, consumers = []) {
  const { broker, dataDir } = spare ?? (await openBroker(wholeFile));
  spare = undefined;
  defer(t, async () => {
    if (t.passed && (await makeAsNew(broker, consumers))) spare = { broker, dataDir };
    else await broker.close({ timeoutMs: 100 });
  });
  return { broker, dataDir };
}
