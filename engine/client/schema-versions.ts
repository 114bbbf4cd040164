import { receiveMessageOnPort, type MessagePort } from 'node:worker_threads';
import { WAY_OUT } from '../log/damage.js';
import type { SchemaVersion } from '../protocol/steps.js';
import { RingstationError } from '../support/errors.js';

/** The schema versions that one thread knows. It reads its port, synchronously, only when it misses one. */
export class SchemaVersions {
  port: MessagePort | undefined;
  readonly #byId = new Map<number, SchemaVersion>();

  /** Takes any id that a station or a message has named. */
  readonly withId = (id: number): SchemaVersion => {
    if (!this.#byId.has(id)) this.#receive();
    const version = this.#byId.get(id);
    if (!version)
      throw new RingstationError('CORRUPT_DATA', `The file "schemas" lacks schema ${id}. ${WAY_OUT}`);
    return version;
  };

  /** Messages that user code holds can still be decoded afterwards. */
  close(): void {
    this.#receive();
    this.port?.close();
  }

  #receive(): void {
    for (let received; this.port && (received = receiveMessageOnPort(this.port));)
      for (const version of received.message as SchemaVersion[]) this.#byId.set(version.id, version);
  }
}
