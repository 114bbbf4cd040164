import type { StationBackend } from '../backend/backend.js';
import type { DeadLetter, StationStats } from '../backend/records.js';
import type { StationSettings } from '../backend/settings.js';
import { type Decode, Message, NO_SETTLER, type Settler, type StoredMessage } from '../delivery/message.js';
import { positionOf, SEEK_RULES, type SeekPosition } from './options/seek-options.js';
import { settingsFor, STATION_RULES, type StationUpdate } from './options/station-options.js';
import { checkPartition } from './partitioning.js';
import * as is from './options/rules.js';

export interface ReadOptions {
  partition?: number;
  /** The first sequence. */
  from?: number;
  limit?: number;
  /** Ends the page early, with the message whose payload reaches this size. */
  maxBytes?: number;
  /** Reads the expired messages of a tiered station instead of its live ones. */
  archived?: boolean;
}

const DEFAULT_LIMIT = 100;
const READ_RULES = {
  partition: is.integer(1),
  from: is.integer(0),
  limit: is.limit,
  maxBytes: is.limit,
  archived: is.boolean,
};
const LETTER_RULES = { limit: is.limit, maxBytes: is.limit, after: is.integer(0) };

const idsRule = is.rule<number[] | undefined>(
  'a list of dead letter ids, or nothing for all',
  (value) =>
    value === undefined || (Array.isArray(value) && value.every((id) => Number.isSafeInteger(id) && id >= 1)),
);

export class Station {
  readonly name: string;
  readonly #backend: StationBackend;
  readonly #settler: Settler;

  /** @internal */
  constructor(backend: StationBackend, decode: Decode) {
    this.#settler = { ...NO_SETTLER, decode };
    this.name = backend.name;
    this.#backend = backend;
  }

  /** Its options as they are now, with every default filled in. */
  get options(): StationSettings {
    return { ...this.#backend.settings };
  }

  stats(): Promise<StationStats> {
    return this.#backend.stats();
  }

  /** Browses the stored messages, without a group. */
  async read(options?: ReadOptions): Promise<StoredMessage[]> {
    const {
      partition = 1,
      from = 1,
      limit = DEFAULT_LIMIT,
      maxBytes = Infinity,
      archived = false,
    } = is.checkOptions('read()', options, READ_RULES);
    const found = await this.#backend.read({
      partition: checkPartition(this.#backend, partition),
      from: Math.max(1, from),
      limit,
      maxBytes,
      archived,
    });
    return found.map(({ rows, row }) => new Message(rows, row, this.#settler, 0));
  }

  async update(options: StationUpdate): Promise<void> {
    const changes = is.checkOptions('update()', options, STATION_RULES);
    const current = this.#backend.settings;
    for (const name of ['storageType', 'partitionsNumber'] as const) {
      if (name in changes && changes[name] !== current[name]) {
        throw is.invalid(
          name,
          `${current[name]} for as long as station "${this.name}" exists`,
          changes[name],
        );
      }
    }
    const { retentionType, retentionValue } = settingsFor(this.name, current, changes);
    const changesRetention = 'retentionType' in changes || 'retentionValue' in changes;
    await this.#backend.update(changesRetention ? { ...changes, retentionType, retentionValue } : changes);
  }

  /** Deletes every message, delayed ones included. Groups and dead letters stay. */
  purge(): Promise<void> {
    return this.#backend.purge();
  }

  /** Seals and compresses now, and deletes or archives what has expired. */
  compact(): Promise<void> {
    return this.#backend.compact();
  }

  /** Forgets the group's position, and ends its consumers. */
  async deleteGroup(name: string): Promise<void> {
    await this.#backend.deleteGroup(is.name(name, 'The group name'));
  }

  /** Moves the group, in one partition or in all. It needs no consumer. */
  async seekGroup(name: string, position: SeekPosition & { partition?: number }): Promise<void> {
    const { partition, ...where } = is.checkOptions('seekGroup()', position, {
      ...SEEK_RULES,
      partition: is.integer(1),
    });
    await this.#backend.seekGroup(
      is.name(name, 'The group name'),
      positionOf('seekGroup()', where),
      partition && checkPartition(this.#backend, partition),
    );
  }

  /** Deletes the station and all that it holds, and ends its producers and consumers. */
  destroy(): Promise<void> {
    return this.#backend.destroy();
  }

  /** Oldest first. Pass the last id as `after` for the next page. */
  async deadLetters(options?: { limit?: number; maxBytes?: number; after?: number }): Promise<DeadLetter[]> {
    const {
      limit = DEFAULT_LIMIT,
      maxBytes = Infinity,
      after = 0,
    } = is.checkOptions('deadLetters()', options, LETTER_RULES);
    return this.#backend.deadLetters({ from: after + 1, limit, maxBytes });
  }

  /** Sends each back to the step that failed it. Resolves to how many there were. */
  async resendDeadLetters(ids?: number[]): Promise<number> {
    return this.#backend.resendDeadLetters(idsRule(ids, 'ids'));
  }

  /** Resolves to how many there were. */
  async dropDeadLetters(ids?: number[]): Promise<number> {
    return this.#backend.dropDeadLetters(idsRule(ids, 'ids'));
  }
}
