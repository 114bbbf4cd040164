export interface ProduceResult {
  partition: number;
  /** 0 for a message that has none: one that is delayed and not yet due, or one that was dropped. */
  sequence: number;
  duplicate: boolean;
}

export interface GroupStats {
  name: string;
  /** Messages in the station that the group has not settled. */
  lag: number;
  inFlight: number;
  retrying: number;
  /** Messages that expired or were dropped before the group had settled them. */
  missed: number;
}

export interface StationStats {
  name: string;
  messages: number;
  /** The size of those messages: payloads, keys, headers and ids. */
  bytes: number;
  /** What the station's segments take on disk or in memory. */
  storedBytes: number;
  delayed: number;
  dropped: number;
  deadLetters: number;
  partitions: { partition: number; firstSequence: number; lastSequence: number; messages: number }[];
  groups: GroupStats[];
}

export interface DeadLetter {
  id: number;
  kind: 'poison' | 'schema' | 'function' | 'routing';
  group: string;
  reason: string;
  deliveries: number;
  partition: number;
  sequence: number;
  /** When it became a dead letter. */
  time: Date;
  key: string | undefined;
  data: Buffer;
  headers: Record<string, string>;
}

/** Stored messages, addressed by row. Every call returns memory that the caller may keep. */
export interface Rows {
  data(row: number): Buffer;
  text(row: number): string;
  headers(row: number): Record<string, string>;
  key(row: number): string | undefined;
  partition(row: number): number;
  sequence(row: number): number;
  timeMs(row: number): number;
}

export interface RowReference {
  readonly rows: Rows;
  readonly row: number;
}

/** What a message carries besides its payload. An empty string means "not set". */
export interface Extras {
  key: string;
  keyHash: number;
  headersJson: string;
  id: string;
  delayMs: number;
}

export type Payload = Uint8Array | string;
