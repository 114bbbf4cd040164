import { MOUNT } from '../simulation/disk/file-system.ts';
import { filesOn, machineWith, runOn } from '../simulation/machine.ts';
import { Random } from '../simulation/random.ts';

export const LOGS = ['1', '2', 'dead-letters'];
const SCHEMA = { schemaName: 'text', schemaType: 'avro', schemaContent: '"string"' };
export const directoryOf = (log) => `${MOUNT}/app/data/stations/events/${log}`;

/** Everything about each stored message, by sequence. */
export async function contentsOf(station, log) {
  if (log === 'dead-letters') {
    const letters = await station.deadLetters({ limit: Infinity });
    return new Map(letters.map(({ id, data, ...rest }) => [id, `${data} ${JSON.stringify(rest)}`]));
  }
  const messages = await station.read({ partition: Number(log), limit: Infinity });
  const describe = (message) =>
    `${message.getData()} ${JSON.stringify([message.getKey(), message.getHeaders(), message.getTimeSent()])}`;
  return new Map(messages.map((message) => [message.getSequenceNumber(), describe(message)]));
}

async function fill(life) {
  await life.connect();
  const { broker } = life;
  await broker.createSchema(SCHEMA);
  await broker.produce({ stationName: 'other', message: 'unharmed' });
  const station = await broker.station({ name: 'events', partitionsNumber: 2 });
  const consumer = await broker.consumer({ stationName: 'events', consumerName: 'workers' });
  await consumer.consume((message) => message.getSequenceNumber() % 4 === 0 && message.deadLetter('fourth'));
  let count = 0;
  const produce = (partition, rows, sizeBytes) =>
    Promise.all(
      Array.from({ length: rows }, () =>
        broker.produce({
          stationName: 'events',
          message: `m${++count}:`.padEnd(sizeBytes, String(count)),
          headers: rows > 1 ? { row: String(count) } : undefined,
          producerPartitionNumber: partition,
        }),
      ),
    );

  // Two compressed segments, two plain ones and the active one. The group has settled the first three.
  for (let segment = 0; segment < 5; segment++) {
    for (const rows of [1, 1, 3, 1]) await Promise.all([produce(1, rows, 40), produce(2, rows, 40)]);
    // The second has two blocks.
    if (segment === 1) for (const sizeBytes of [66_000, 66_000, 40]) await produce(1, 1, sizeBytes);
    if (segment <= 2) await consumer.idle();
    if (segment === 2) await Promise.all([consumer.stop(), station.update({ compression: false })]);
    if (segment < 4) await station.compact();
  }
  const contents = {};
  for (const log of LOGS) contents[log] = await contentsOf(station, log);
  const { options } = station;
  await life.close();
  return { contents, options };
}

const machine = { ...machineWith([], new Random(1)), nowMs: 0 };

/** A cleanly closed directory: its `files`, the `contents` of each log, and the `options` of its station "events". */
export const specimen = { ...(await runOn(machine, fill)), files: filesOn(machine) };
/** In both partitions, the group has settled nothing of the last two segments. */
export const UNSETTLED_MESSAGES = 12;
