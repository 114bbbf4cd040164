import { StorageType } from '@nats-io/jetstream';
import { parseStoredJson } from '../../embedded/writer/json-file.js';
import { Alarm } from '../../support/alarm.js';
import { asBuffer } from '../../support/bytes.js';
import { ignore } from '../../support/deferred.js';
import { systemCodeOf } from '../../support/errors.js';
import { CATALOG, FAILURES } from './names.js';
import { API, type Server } from './server.js';
import { readFrom } from './stored.js';

/** A hint that the catalog has changed. Whoever misses it catches up at the next poll. */
const CHANGED = `${CATALOG}_changed`;
const POLL_MS = 2000;

/** The cluster's definitions: JSON values by key, in a stream that keeps the last of each. */
export class ClusterCatalog {
  readonly #server: Server;
  readonly #onChange: (key: string) => void;
  readonly #entries = new Map<string, { revision: number; text: string }>();
  readonly #alarm = new Alarm(() => this.#poll());
  #nextRevision = 1;
  #currentRefresh: Promise<void> = Promise.resolve();
  #nextRefresh: Promise<void> | undefined;

  constructor(server: Server, onChange: (key: string) => void = ignore) {
    this.#server = server;
    this.#onChange = onChange;
  }

  /** Makes the streams that all stations share, on three servers where there are three. */
  async create(): Promise<void> {
    const server = this.#server;
    for (const name of [CATALOG, FAILURES]) {
      if (await server.askUnless([API.noStream], (manager) => manager.streams.info(name))) continue;
      const add = (num_replicas: number): Promise<unknown> =>
        server.ask((manager) =>
          manager.streams.add({
            name,
            subjects: [`${name}.>`],
            storage: StorageType.File,
            max_msgs_per_subject: 1,
            num_replicas,
          }),
        );
      await (server.isClustered
        ? add(3)
            .catch(() => add(2))
            .catch(() => add(1))
        : add(1));
    }
  }

  watch(): void {
    this.#server.connection.subscribe(CHANGED, { callback: () => void this.refresh().catch(ignore) });
    this.#alarm.ringWithin(POLL_MS);
  }

  // oxlint-disable-next-line typescript/no-unnecessary-type-parameters -- the key decides the type
  get<Value>(key: string): Value | undefined {
    const text = this.#entries.get(key)?.text;
    return text ? (parseStoredJson(text) as Value) : undefined;
  }

  /** Resolves once every change that was confirmed before the call is known here. */
  refresh(): Promise<void> {
    return (this.#nextRefresh ??= this.#currentRefresh.catch(ignore).then(() => {
      this.#nextRefresh = undefined;
      return (this.#currentRefresh = this.#catchUp());
    }));
  }

  /** Replaces the value, or with undefined deletes it. `change` runs again if another process got there first. */
  async change<Value>(
    key: string,
    change: (current: Value | undefined) => Value | undefined,
  ): Promise<Value | undefined> {
    const server = this.#server;
    await this.refresh();
    for (;;) {
      const { revision = 0, text: before = '' } = this.#entries.get(key) ?? {};
      const value = change(this.get<Value>(key));
      const text = value === undefined ? '' : JSON.stringify(value);
      if (text === before) return value;
      const isStored = await server.askUnless([API.wrongLastSequence], () =>
        server.client.publish(`${CATALOG}.${key}`, text, { expect: { lastSubjectSequence: revision } }),
      );
      server.tell(CHANGED, '');
      await this.refresh();
      // A repeat of a write whose answer was lost is refused, although the write took effect.
      if (isStored || this.#entries.get(key)?.text === text) return value;
    }
  }

  async #catchUp(): Promise<void> {
    try {
      for await (const { sequence, subject, message } of readFrom(
        this.#server,
        CATALOG,
        this.#nextRevision,
      )) {
        const key = subject.slice(CATALOG.length + 1);
        this.#entries.set(key, { revision: sequence, text: asBuffer(message.data).toString() });
        this.#nextRevision = sequence + 1;
        this.#onChange(key);
      }
    } catch (error) {
      // A read-only broker does not create the catalog.
      if (systemCodeOf(error) !== 'NOT_FOUND' || this.#nextRevision > 1) throw error;
    }
  }

  #poll(): void {
    if (!this.#server.endedBy)
      void this.refresh()
        .catch(ignore)
        .then(() => this.#alarm.ringWithin(POLL_MS));
  }
}
