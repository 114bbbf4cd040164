import { oversizeOf } from '../../protocol/encoding/nats-headers.js';
import {
  checkSize,
  extrasOf,
  hashKey,
  jsonOf,
  partitionOfHash,
  sureBytesOf,
} from '../../protocol/encoding/values.js';
import type { ProduceResult } from '../../protocol/records.js';
import { RingstationError, show } from '../../support/errors.js';
import { taggedJsonOf } from '../../validation/binary-values.js';
import type { Codecs } from '../../validation/codecs.js';
import { schemaNote } from '../../validation/schema-note.js';
import { checkPartition } from '../station-settings.js';
import type { ClientStation } from '../station.js';
import type { Accumulator } from './accumulator.js';
import type { Confirmation, Watcher } from './confirmation.js';
import type { Draft, Prepared } from './draft.js';

/** Calls that nobody awaits cannot be made to wait, so past this much they are refused. */
const MAX_QUEUED_BYTES = 128 * 1024 * 1024;

/** One station that a publisher writes to. */
export class Target {
  readonly station: ClientStation;
  readonly accumulator: Accumulator;
  readonly #codecs: Codecs;
  readonly #partitions: number;
  readonly #maxPayloadBytes: number | undefined;
  /** Starts anywhere, so that many short-lived producers also spread evenly. */
  #lastPartition: number;

  constructor(accumulator: Accumulator, codecs: Codecs) {
    const station = (this.station = accumulator.station);
    this.accumulator = accumulator;
    this.#codecs = codecs;
    this.#partitions = station.settings.partitionsNumber;
    this.#maxPayloadBytes = station.maxPayloadBytes;
    this.#lastPartition = Math.floor(Math.random() * this.#partitions);
  }

  /** Up to this length, bytes or a string without options go to partition 1 just as they are. -1 if none do. */
  get plainLength(): number {
    const { schemaId, settings } = this.station;
    if (schemaId !== 0 || this.#partitions > 1) return -1;
    // A character takes up to three bytes.
    return Math.floor(sureBytesOf(settings) / 3);
  }

  checkOpen(): void {
    const { station } = this;
    if (station.endedBy) throw station.endedBy;
    if (this.accumulator.queuedBytes <= MAX_QUEUED_BYTES) return;
    throw new RingstationError(
      'QUEUE_FULL',
      `More than ${MAX_QUEUED_BYTES} bytes are waiting to enter station "${station.name}". Await produce(), which then waits for room.`,
    );
  }

  /** Throws if the station cannot take the message at all. */
  prepare(draft: Draft): Prepared {
    const prepared = this.#encode(draft);
    if (prepared.extras && this.#maxPayloadBytes) {
      const refusal = oversizeOf(prepared.payload, prepared.extras, this.#maxPayloadBytes);
      if (refusal) throw refusal;
    }
    return prepared;
  }

  add(prepared: Prepared, confirmation?: Confirmation, tag?: number): void {
    const partition = prepared.violation ? 1 : this.#partitionOf(prepared);
    this.accumulator.add(partition, prepared.payload, prepared.extras, confirmation, tag);
  }

  /** Only for a message that has passed its schema. */
  addAwaited(prepared: Prepared, watcher: Watcher | undefined): Promise<ProduceResult> {
    const { payload, extras, timeoutMs } = prepared;
    return this.accumulator.addAwaited(this.#partitionOf(prepared), payload, extras, timeoutMs, watcher);
  }

  #encode(draft: Draft): Prepared {
    const { name, settings, schemaId } = this.station;
    if (draft.partition !== 0) checkPartition(this.station, draft.partition);
    // Before the schema too, so that an oversized message is refused without being parsed.
    if (draft.payload !== undefined) checkSize(draft.payload, name, settings);
    if (schemaId === 0 && draft.payload !== undefined) return draft as Prepared;
    const prepared =
      schemaId === 0 ? draft.withPayload(draft.json ?? jsonOf(draft.value)) : this.#conform(draft, schemaId);
    checkSize(prepared.payload, name, settings);
    return prepared;
  }

  #conform(draft: Draft, schemaId: number): Prepared {
    const conformed = this.#codecs.conform(schemaId, draft.payload, draft.value);
    const isValid = !(conformed instanceof RingstationError);
    const prepared = draft.withPayload(isValid ? conformed : (draft.payload ?? readable(draft.value)));
    const extras = (prepared.extras = draft.extras ? { ...draft.extras } : extrasOf('', ''));
    if (isValid) extras.schemaId = schemaId;
    else {
      Object.assign(extras, { delayMs: 0, note: schemaNote(conformed, this.#partitionOf(draft), extras.id) });
      prepared.violation = conformed;
    }
    return prepared;
  }

  #partitionOf({ partition, extras }: Draft): number {
    if (this.#partitions === 1) return 1;
    if (partition !== 0) return partition;
    if (extras?.key) return partitionOfHash(extras.keyHash, this.#partitions);
    if (extras?.id && this.station.idsPickPartition)
      return partitionOfHash(hashKey(extras.id), this.#partitions);
    return (this.#lastPartition = (this.#lastPartition % this.#partitions) + 1);
  }
}

/** Only a value with a cycle, or none at all, cannot be kept whole. */
function readable(value: unknown): string {
  try {
    return taggedJsonOf(value) ?? show(value);
  } catch {
    return show(value);
  }
}
