import type { StationSettings } from '../../backend/settings.js';
import { RingProducer } from '../../ring/producer.js';
import { RingReader } from '../../ring/reader.js';
import type { RingstationError } from '../../support/errors.js';
import { RESENT, type StationInfo } from '../protocol.js';

/** What one thread knows of one station. */
export class StationLink {
  readonly handle: number;
  readonly name: string;
  readonly schemaId: Int32Array;
  readonly idsPickPartition: boolean;
  readonly maxPayloadBytes: number | undefined;
  settings: StationSettings;
  endedBy: RingstationError | undefined;
  #rings: SharedArrayBuffer[];
  #readers: RingReader[] = [];
  #producers: RingProducer[] = [];
  readonly #ownerId: number;

  constructor(
    { handle, name, settings, rings, schemaId, idsPickPartition = false, maxPayloadBytes }: StationInfo,
    ownerId: number,
  ) {
    this.handle = handle;
    this.name = name;
    this.settings = settings;
    this.schemaId = schemaId;
    this.idsPickPartition = idsPickPartition;
    this.maxPayloadBytes = maxPayloadBytes;
    this.#rings = rings;
    this.#ownerId = ownerId;
  }

  /** Undefined once the station has ended. Nothing else may keep a ring, or its memory would outlive the station. */
  producerOf(partition: number): RingProducer | undefined {
    const ring = this.#rings[partition - 1];
    return ring && (this.#producers[partition] ??= new RingProducer(ring, this.#ownerId));
  }

  readerOf(partition: number): RingReader | undefined {
    if (partition === RESENT || this.endedBy) return undefined;
    return (this.#readers[partition] ??= new RingReader(this.#rings[partition - 1]!));
  }

  end(reason: RingstationError): void {
    this.endedBy = reason;
    this.#rings = [];
    this.#readers = [];
    this.#producers = [];
  }
}
