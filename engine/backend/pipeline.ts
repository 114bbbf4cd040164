// Schemas, and hops: the steps that the engine itself runs on the pool, from one log into others.
import type { Extras, Payload } from './records.js';

export type SchemaType = 'json' | 'protobuf' | 'avro' | 'graphql';

export interface SchemaSource {
  name: string;
  type: SchemaType;
  content: string;
  /** For Protobuf: the message type. Empty for the first one. */
  messageName: string;
}

/** The content of a version that was lost with a damaged file. Its id stays taken, because messages name it. */
export const LOST_CONTENT = '';

export interface SchemaVersion extends SchemaSource {
  /** Unique in the broker, and stored with each message. */
  id: number;
  /** From 1, for each name. */
  version: number;
}

export interface SchemaInfo {
  name: string;
  type: SchemaType;
  /** The active one. */
  version: number;
  versions: number;
}

export interface FunctionDefinition {
  name: string;
  /** New at each attachment, so that threads load the module afresh. */
  id: string;
  url: string;
  exportName: string | undefined;
  /** In V8's serialization format, as base64. */
  inputs: string;
  asJson: boolean;
  parallelism: number | undefined;
  maxAckTimeMs: number;
}

/** A function with the inputs that it applies to: by partition, those from `from` and before `until`. */
export interface AttachedFunction extends FunctionDefinition {
  from: number[];
  until: number[] | undefined;
}

export interface SinkDefinition {
  name: string;
  /** One of the two is set. */
  headerName: string | undefined;
  toStation: string | undefined;
}

export type HopWork = { functions: AttachedFunction[] } | { sink: SinkDefinition };

/** A hop for the pool to run. Its threads subscribe as `consumerId`, which changes whenever the work does. */
export interface HopOrder {
  consumerId: string;
  stationName: string;
  work: HopWork;
}

export interface HopListener {
  /** A hop is new, has got work, or has nothing that it can do now. */
  changed(order: HopOrder, hasWork: boolean): void;
  ended(consumerId: string): void;
}

/** What a hop makes of one lease. It takes effect when the lease closes, for the messages that were acked. */
export interface Transfer {
  /** Adds an output of the message that was started last. A note in `extras` makes it a dead letter there. */
  add(stationId: number, partition: number, payload: Payload, extras: Extras): void;
  /** The same for an output that has that message's own payload, key and headers. */
  copy(stationId: number, partition: number, changes: Pick<Extras, 'trail' | 'schemaId'>): void;
  /** Counts that message as passed on, or skipped, by the step at `stepIndex`. */
  tally(stepIndex: number, skipped: boolean): void;
}
