import { setTimeout as sleep } from 'node:timers/promises';
import { DiscardPolicy, StorageType } from '@nats-io/jetstream';
import { parseStoredJson } from '../../../broker/station-record.js';
import { asBuffer } from '../../../support/bytes.js';
import { asRingstationError, RingstationError, systemCodeOf } from '../../../support/errors.js';
import { coalesced, ignore } from '../../../support/promises.js';
import { Alarm, within } from '../../../support/time.js';
import { nanosOf } from './consumers.js';
import { CATALOG, FAILURES } from './names.js';
import { API, asUncertain, LOST_RACE, OUT_OF_SPACE } from './refusals.js';
import { PATIENCE_MS, type Server } from './server.js';
import { findStream, readFrom, readOne } from './stored.js';

/** A hint that the catalog has changed. Whoever misses it catches up at the next poll. */
const CHANGED = `${CATALOG}_changed`;
/** A message that retention removes while it waits for a retry leaves its count behind. */
const FAILURE_LIFE_MS = 400 * 86_400_000;
const POLL_MS = 2000;

/** A new leader shows a write a moment after it refuses others because of it. */
const CATCH_UP_MS = 100;
const MAX_CATCH_UPS = 100;

const TOO_MANY_REPLICAS = [API.noPeers, API.noLimitsForReplicas, API.replicasNeedCluster, ...OUT_OF_SPACE];

/** The cluster's definitions: JSON values by key, in a stream that keeps the last of each. */
export class Definitions {
  readonly #server: Server;
  readonly #onChange: (key: string) => void;
  readonly #entries = new Map<string, { revision: number; text: string }>();
  readonly #alarm = new Alarm(() => this.#poll());
  #nextRevision = 1;
  readonly #refresh = coalesced(() => this.#catchUp());

  constructor(server: Server, onChange: (key: string) => void = ignore) {
    this.#server = server;
    this.#onChange = onChange;
  }

  /** Makes the streams that all stations share, on three servers where there are three. */
  async create(): Promise<void> {
    const server = this.#server;
    for (const name of [CATALOG, FAILURES]) {
      if (await findStream(server, name)) continue;
      const { maxStreamBytes } = server.settings;
      const config = {
        name,
        subjects: [`${name}.>`],
        storage: StorageType.File,
        max_msgs_per_subject: 1,
        max_age: name === FAILURES ? nanosOf(FAILURE_LIFE_MS) : 0,
        ...(maxStreamBytes && { max_bytes: maxStreamBytes, discard: DiscardPolicy.New }),
      };
      for (const num_replicas of server.isClustered ? [3, 2, 1] : [1]) {
        const tolerated = num_replicas > 1 ? [API.streamExists, ...TOO_MANY_REPLICAS] : [API.streamExists];
        const made = await server.askUnless(tolerated, ({ streams }) =>
          streams.add({ ...config, num_replicas }),
        );
        if (made ?? (await findStream(server, name))) break;
      }
    }
  }

  /** Brings them to three servers, if the cluster had fewer when they were made. */
  async replicate(): Promise<void> {
    for (const name of [CATALOG, FAILURES]) {
      await this.#server.ask(async ({ streams }) => {
        if ((await streams.info(name)).config.num_replicas < 3)
          await streams.update(name, { num_replicas: 3 });
      });
    }
  }

  watch(): void {
    this.#server.listen(CHANGED, () => void this.refresh().catch(ignore));
    this.#alarm.ringWithin(POLL_MS);
  }

  // oxlint-disable-next-line typescript/no-unnecessary-type-parameters -- the key decides the type
  get<Value>(key: string): Value | undefined {
    const text = this.#entries.get(key)?.text;
    return text ? (parseStoredJson(text) as Value) : undefined;
  }

  /** Resolves once every change that was confirmed before the call is known here. */
  async refresh(): Promise<void> {
    // Each request has this limit too, but a refresh may first have to wait for the one before it.
    if (!(await within(PATIENCE_MS, this.#refresh())))
      throw this.#server.unreachable(`for ${PATIENCE_MS / 1000} s`);
  }

  /**
   * Replaces the value, or with undefined deletes it. `change` runs again if another process got there first.
   * An error has `mayBeStored` if the change may take effect all the same.
   */
  async change<Value>(
    key: string,
    change: (current: Value | undefined) => Value | undefined,
  ): Promise<Value | undefined> {
    await this.refresh();
    for (let catchUps = 0; ;) {
      const { revision = 0, text: before = '' } = this.#entries.get(key) ?? {};
      const value = change(this.get<Value>(key));
      const text = value === undefined ? '' : JSON.stringify(value);
      if (text === before) return value;
      const isStored = await this.#write(key, text, revision);
      // A repeat of a write whose answer was lost is refused, although the write took effect.
      if (isStored || this.#entries.get(key)?.text === text) return value;
      if ((this.#entries.get(key)?.revision ?? 0) !== revision) continue;
      if (++catchUps > MAX_CATCH_UPS) throw catalogLost();
      await sleep(CATCH_UP_MS);
    }
  }

  /** Gives up on a lone server that has come back without definitions that are known here. */
  async checkIntact(): Promise<void> {
    const server = this.#server;
    const newest = [...this.#entries].find(([, { revision }]) => revision === this.#nextRevision - 1);
    if (!newest || server.isClustered) return;
    const [key, { revision }] = newest;
    const stored = await readOne(server, CATALOG, { last_by_subj: `${CATALOG}.${key}` }).catch(
      (error: unknown) => {
        if (systemCodeOf(error) !== 'NOT_FOUND') throw error;
      },
    );
    if (!stored || stored.sequence < revision) server.giveUp(catalogLost());
  }

  /** Resolves, with the catalog refreshed, to whether the key still had this revision. */
  async #write(key: string, text: string, revision: number): Promise<boolean> {
    const server = this.#server;
    try {
      const stored = await server.askUnless(LOST_RACE, () =>
        server.manager
          .jetstream()
          .publish(`${CATALOG}.${key}`, text, { expect: { lastSubjectSequence: revision } }),
      );
      server.tell(CHANGED, '');
      await this.refresh();
      return stored !== undefined;
    } catch (error) {
      throw asUncertain(asRingstationError(error));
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

function catalogLost(): RingstationError {
  const message = `The NATS server has lost definitions that it had in the stream ${CATALOG}. Keep its store directory across restarts, and connect again.`;
  return new RingstationError('STORAGE_FAILED', message);
}
