import { range } from '../../helpers/lists.js';

export const fixture = (name) => new URL(`./fixtures/${name}.js`, import.meta.url);

export const numbers = (count, first = 0) => range(first, first + count - 1);

export async function* pagesOf(station, partition) {
  for (let from = 1; ;) {
    const page = await station.read({ partition, from, limit: 20_000 });
    if (page.length === 0) return;
    yield page;
    from = page.at(-1).getSequenceNumber() + 1;
  }
}

/** Partition after partition. */
export async function messagesIn(broker, name) {
  const station = await broker.station({ name });
  const pages = [];
  for (const { partition } of (await station.stats()).partitions)
    for await (const page of pagesOf(station, partition)) pages.push(page);
  return pages.flat();
}

export const valuesIn = async (broker, name) =>
  (await messagesIn(broker, name)).map((message) => message.getDataAsJson());

/** Produces each value as JSON. `optionsOf` gives its headers, key or partition. */
export async function send(broker, stationName, values, optionsOf = (_value) => ({})) {
  const producer = await broker.producer({ stationName });
  await producer.produceBatch(
    values.map((value) => ({ message: JSON.stringify(value), ...optionsOf(value) })),
  );
}

export const to = (names) => () => ({ headers: { to: names } });

/** Creates a station with the sink "out", which copies to `toStation`, or else goes by the header "to". */
export async function withSink(broker, name, { toStation = '', ...options } = {}) {
  const station = await broker.station({ name, ...options });
  const route = toStation ? { toStation } : { headerName: 'to' };
  await broker.attachSink({ stationName: name, name: 'out', ...route });
  return station;
}

/** Attaches an export of fixtures/steps.js under its own name. */
export const attachStep = (broker, stationName, name, options = {}) =>
  broker.attachFunction({
    stationName,
    name,
    module: fixture('steps'),
    export: name,
    asJson: true,
    ...options,
  });

export const countIn = async (station) => (await station.stats()).messages;

export const lettersIn = async (station) =>
  (await station.deadLetters({ limit: Infinity })).map(({ kind, group, data }) => [
    kind,
    group,
    JSON.parse(data),
  ]);

/** Starts a consumer, and resolves to the list that it fills. */
export async function collect(broker, stationName) {
  const values = [];
  const consumer = await broker.consumer({ stationName, consumerName: 'reader' });
  await consumer.consume((message) => void values.push(message.getDataAsJson()));
  return { values, consumer };
}
