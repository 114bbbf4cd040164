import { RESENT, type ServingCalls, type StationCalls, type StationInfo } from '../protocol/calls.js';
import type { StationSettings } from '../protocol/settings.js';
import { RingProducer } from '../ring/producer.js';
import { RingReader } from '../ring/reader.js';
import type { Answer, Channel } from '../support/channel.js';
import type { RingstationError } from '../support/errors.js';

type AfterStation<Args> = Args extends [station: number, ...rest: infer Rest] ? Rest : never;

/** What one thread knows of one station. */
export class ClientStation {
  readonly #channel: Channel<ServingCalls>;
  readonly #schemaId: Int32Array;
  readonly #ownerId: number;
  #rings: SharedArrayBuffer[];
  #readers: RingReader[] = [];
  #producers: RingProducer[] = [];
  readonly handle: number;
  readonly name: string;
  readonly idsPickPartition: boolean;
  readonly maxPayloadBytes: number | undefined;
  settings: StationSettings;
  /** Why it can no longer be used. */
  endedBy: RingstationError | undefined;

  constructor(channel: Channel<ServingCalls>, info: StationInfo, ownerId: number) {
    this.#channel = channel;
    this.#schemaId = info.schemaId;
    this.#ownerId = ownerId;
    this.#rings = info.rings;
    this.handle = info.handle;
    this.name = info.name;
    this.idsPickPartition = info.idsPickPartition ?? false;
    this.maxPayloadBytes = info.maxPayloadBytes;
    this.settings = info.settings;
  }

  /** The schema version that messages must pass now, or 0. */
  get schemaId(): number {
    // A plain load: whatever tells this thread that a change has resolved also orders it after the store.
    return this.#schemaId[0]!;
  }

  ask<Name extends keyof StationCalls>(
    name: Name,
    ...args: AfterStation<Parameters<StationCalls[Name]>>
  ): Answer<StationCalls[Name]> {
    if (this.endedBy) return Promise.reject(this.endedBy);
    return this.#channel.ask<keyof StationCalls>(
      name,
      ...([this.handle, ...args] as never as [number]),
    ) as never;
  }

  /** Undefined once the station has ended. Nothing else may keep a ring, or its memory would outlive the station. */
  producerOf(partition: number): RingProducer | undefined {
    const ring = this.#rings[partition - 1];
    return ring && (this.#producers[partition] ??= new RingProducer(ring, this.#ownerId));
  }

  /** Undefined for resent letters too, which pass no ring. */
  readerOf(partition: number): RingReader | undefined {
    const ring = this.endedBy || partition === RESENT ? undefined : this.#rings[partition - 1];
    return ring && (this.#readers[partition] ??= new RingReader(ring));
  }

  end(reason: RingstationError): void {
    this.endedBy = reason;
    this.#rings = [];
    this.#readers = [];
    this.#producers = [];
  }
}
