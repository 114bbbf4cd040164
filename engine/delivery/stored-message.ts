import { inspect } from 'node:util';
import type { Rows } from '../backend/records.js';
import { messageOf, RingstationError } from '../support/errors.js';

export type Deserialize<Value> = (data: Buffer) => Value;

/** A message as it is stored. Its payload stays valid for as long as it is referenced. */
export class StoredMessage<Value = Buffer> {
  readonly #rows: Rows;
  readonly #row: number;
  readonly #deserialize: Deserialize<Value> | undefined;

  /** @internal */
  constructor(rows: Rows, row: number, deserialize?: Deserialize<Value>) {
    this.#rows = rows;
    this.#row = row;
    this.#deserialize = deserialize;
  }

  getData(): Buffer {
    return this.#rows.data(this.#row);
  }

  // oxlint-disable-next-line typescript/no-unnecessary-type-parameters -- the caller names the type that it expects
  getDataAsJson<Json = unknown>(): Json {
    try {
      return JSON.parse(this.#rows.text(this.#row)) as Json;
    } catch (cause) {
      const message = `Message ${this.getSequenceNumber()} is not JSON (${messageOf(cause)}). Read it with getData().`;
      throw new RingstationError('INVALID_MESSAGE', message, { cause });
    }
  }

  /** What the consumer's `deserialize` makes of the payload. Without one, the payload itself. */
  getDataDeserialized(): Value {
    return this.#deserialize ? this.#deserialize(this.getData()) : (this.getData() as Value);
  }

  getHeaders(): Record<string, string> {
    return this.#rows.headers(this.#row);
  }

  getKey(): string | undefined {
    return this.#rows.key(this.#row);
  }

  getPartition(): number {
    return this.#rows.partition(this.#row);
  }

  getSequenceNumber(): number {
    return this.#rows.sequence(this.#row);
  }

  /** When the station stored it; for a delayed message, when it became due. */
  getTimeSent(): Date {
    return new Date(this.#rows.timeMs(this.#row));
  }

  /** @internal */
  [inspect.custom](): object {
    return {
      partition: this.getPartition(),
      sequence: this.getSequenceNumber(),
      headers: this.getHeaders(),
      data: this.getData(),
    };
  }
}
