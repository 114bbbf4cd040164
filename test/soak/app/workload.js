// A message is named by its stream and its number, and everything else about it follows from those.
//
//   streams → events ─ sink ─▶ function → copies     dead letters of events and copies → failed
//                │       └───▶ evens
//                └─ context.produce ─▶ relayed       the stream "volatile" → memory

/** A stream without a partition has keys. */
export const STREAMS = {
  awaited: { way: 'awaited', perSecond: 100, maxAtOnce: 2, partition: 1 },
  queued: { way: 'queued', perSecond: 800, partition: 2 },
  batched: { way: 'batched', perSecond: 1000 },
  unique: { way: 'twice', perSecond: 400, hasIds: true },
  delayed: { way: 'batched', perSecond: 200, partition: 3, isDelayed: true },
  large: { way: 'awaited', perSecond: 2, maxAtOnce: 1, partition: 3 },
  volatile: { way: 'batched', perSecond: 500, partition: 1, stationName: 'memory' },
  threadQueued: { way: 'queued', perSecond: 500, hasThread: true },
  threadBatched: { way: 'batched', perSecond: 500, partition: 1, hasThread: true },
};

export const failsOnce = (number) => number % 100 === 3;
export const isPoison = (number) => number % 1000 === 7;
export const breaksFunction = (number) => number % 1000 === 13;
export const isSkipped = (number) => number % 20 === 19;
export const isRelayed = (number) => number % 10 === 1;

/** The groups whose deliveries are audited: which messages each must get, and what it keeps in order. */
export const OBSERVERS = {
  keyed: { stationName: 'events', ordered: 'key', gets: (number) => !isPoison(number) },
  lagging: { stationName: 'events', ordered: 'partition', gets: () => true },
  copies: {
    stationName: 'copies',
    ordered: 'partition',
    gets: (number) => !breaksFunction(number) && !isSkipped(number),
  },
  evens: { stationName: 'evens', ordered: 'partition', gets: (number) => number % 2 === 0 },
  relayed: { stationName: 'relayed', ordered: false, gets: isRelayed },
  failed: {
    stationName: 'failed',
    ordered: false,
    gets: (number) => isPoison(number) || breaksFunction(number),
  },
  memory: { stationName: 'memory', ordered: 'partition', gets: () => true },
};

export const isVolatile = (stream) => STREAMS[stream].stationName === 'memory';

export const belongsTo = (observer, stream, number) =>
  isVolatile(stream) === (observer === 'memory') && OBSERVERS[observer].gets(number);

export const keyOf = (stream, number) => (STREAMS[stream].partition ? undefined : `${stream}-${number % 13}`);

/** Some large messages are more than half a ring, and take their own way to the writer. */
function textOf(stream, number) {
  const repeats = stream === 'large' ? (number % 10 === 2 ? 300_000 : 20_000) : number % 61;
  return `${stream}/${number}/${`é·${number % 997};`.repeat(repeats)}`;
}

export function optionsOf(stream, number) {
  const { partition, hasIds, isDelayed } = STREAMS[stream];
  return {
    message: textOf(stream, number),
    headers: { to: number % 2 === 0 ? 'copies,evens' : 'copies' },
    producerPartitionNumber: partition,
    producerPartitionKey: keyOf(stream, number),
    msgId: hasIds ? `${stream}/${number}` : undefined,
    delayMs: isDelayed ? 1 + ((number * 37) % 300) : undefined,
    ackWaitSec: 600,
  };
}

export function identify(payload) {
  const text = payload.toString();
  const [stream, digits] = text.split('/', 2);
  const number = Number(digits);
  return { stream, number, isWhole: stream in STREAMS && text === textOf(stream, number) };
}
