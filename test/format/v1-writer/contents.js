// What the writer stores and the test expects. It describes committed files, so it never changes.
export const DAYS = { firstCrash: '2020-01-01', cleanRun: '2020-01-02', lastCrash: '2020-01-03' };
export const YEAR_MS = 365 * 86_400_000;

export const numbers = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);

/** About 1 KiB that compresses well, so that a small file holds several blocks. */
export const longText = (number) => `${number}:${'é·'.repeat(250)}`;

export const ORDERS = [
  { message: 'plain', producerPartitionNumber: 1 },
  { message: '', producerPartitionNumber: 1, msgId: 'empty' },
  { message: Buffer.from(numbers(0, 255)), producerPartitionNumber: 2, headers: { type: 'bytes' } },
  { message: 'naïve 🙂', producerPartitionNumber: 3, headers: { clé: 'värde', blank: '' }, msgId: 'ïd' },
  ...['ada', 'linus', 'émilie', 'ada'].map((key, index) => ({
    message: `keyed ${index}`,
    producerPartitionKey: key,
    msgId: `keyed-${index}`,
  })),
];

/** Every setting of every station that differs from the defaults of version 1. */
export const SETTINGS = {
  orders: {
    partitionsNumber: 3,
    idempotencyWindowMs: Infinity,
    maxIdempotencyKeys: 1000,
    maxBacklog: 500,
    whenFull: 'reject',
    maxMessageBytes: 4096,
    sendPoisonMsgToDls: false,
    sendSchemaFailedMsgToDls: false,
  },
  history: {
    retentionType: 'messages',
    retentionValue: 400,
    idempotencyWindowMs: Infinity,
    compression: false,
  },
  tiered: { retentionType: 'bytes', retentionValue: 4, tieredStorageEnabled: true, compression: false },
  aging: { retentionValue: (150 * YEAR_MS) / 1000, dlsRetentionSeconds: (150 * YEAR_MS) / 1000 },
  queue: { retentionType: 'ack_based' },
  purged: {},
  'drop-oldest': { maxBacklog: 3, whenFull: 'dropOldest' },
  'drop-newest': { maxBacklog: 3, whenFull: 'dropNewest' },
  jobs: {},
  failing: { dlsStation: 'failed' },
  failed: {},
  later: { idempotencyWindowMs: Infinity },
  json: { schemaName: 'json' },
  protobuf: { schemaName: 'protobuf' },
  avro: { schemaName: 'avro' },
  graphql: { schemaName: 'graphql' },
  pipeline: {},
  even: {},
  odd: {},
  mirror: {},
  scratch: { storageType: 'memory', maxMemoryBytes: 1_000_000, partitionsNumber: 2 },
  kept: {},
  unsynced: { durability: 'write' },
  torn: {},
};

const avroRecord = (...fields) => JSON.stringify({ type: 'record', name: 'Reading', fields });

/** Two versions of each type, each with a message that only it accepts. */
export const SCHEMAS = {
  json: [
    ['{"type":"object","required":["a"]}', { a: 1 }],
    ['{"type":"object","required":["b"]}', { b: 2 }],
  ],
  protobuf: [
    ['syntax = "proto3"; message Other { bool x = 1; } message Reading { int32 a = 1; }', { a: 1 }],
    ['syntax = "proto3"; message Other { bool x = 1; } message Reading { string b = 1; }', { b: 'two' }],
  ],
  avro: [
    [avroRecord({ name: 'a', type: 'int' }), { a: 1 }],
    [avroRecord({ name: 'b', type: 'string' }), { b: 'two' }],
  ],
  graphql: [
    ['type Query { a: Int }', '{ a }'],
    ['type Query { b: Int }', '{ b }'],
  ],
};
