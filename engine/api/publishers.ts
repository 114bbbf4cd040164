import type { Backend, StationBackend } from '../backend/backend.js';
import type { ProduceResult } from '../backend/records.js';
import type { StationSettings } from '../backend/settings.js';
import type { Output } from '../delivery/context.js';
import type { Codecs } from '../pipeline/schemas/codecs.js';
import { asRingstationError, type RingstationError } from '../support/errors.js';
import { type Draft, draftOf, type ProduceOptions } from './draft.js';
import * as is from './options/rules.js';
import { settingsFor } from './options/station-options.js';
import { type FailureBoard, type OnInvalid, Publisher } from './publisher.js';

/** Rewrites options from another SDK's spelling. */
export type Tidy = <Options>(options: Options) => Options;

export interface PublishingScope {
  backend: Backend;
  codecs: Codecs;
  stationDefaults: StationSettings;
  warn(message: string): void;
  tidy: Tidy | undefined;
}

export interface ShortcutProduceOptions extends ProduceOptions {
  stationName: string | string[];
  producerName?: string;
}

export const stationNamesRule: is.Rule<string[]> = (value, name) => {
  if (!Array.isArray(value)) return [is.name(value, name)];
  if (value.length === 0) throw is.invalid(name, 'a name, or a list of at least one', value);
  return [...new Set(value.map((item) => is.name(item, name)))];
};

export const onInvalidRule = is.oneOf<OnInvalid>('reject', 'deadLetter');

interface Entry {
  publisher: Publisher | undefined;
  opening: Promise<Publisher>;
}

const isUsable = (entry: Entry | undefined): entry is Entry =>
  entry !== undefined && !entry.publisher?.isEnded;

/** A guess at the size of a value that is still to be encoded. */
const VALUE_BYTES = 1024;
const QUEUED = Promise.resolve(undefined);

/** A thread's publishers: it opens their stations, and keeps the ones behind `broker.produce` and `context.produce`. */
export class Publishers implements FailureBoard {
  readonly #scope: PublishingScope;
  /** By origin, and then by the station names as the caller gives them. */
  readonly #shortcuts = new Map<string | undefined, Map<string, Entry>>();
  readonly #failed = new Set<Publisher>();

  constructor(scope: PublishingScope) {
    this.#scope = scope;
  }

  /** Creates a missing station, with `settings` over the broker's defaults. */
  openStation(name: string, settings: Partial<StationSettings> = {}): Promise<StationBackend> {
    return this.#scope.backend.openStation(name, settingsFor(name, this.#scope.stationDefaults, settings));
  }

  async open(names: string[], onInvalid: OnInvalid, origin?: string): Promise<Publisher> {
    const stations = await Promise.all(names.map((name) => this.openStation(name)));
    return new Publisher(stations, { origin, onInvalid, codecs: this.#scope.codecs, board: this });
  }

  // Not `async`, which would make a promise for every queued message.
  produce(options: ShortcutProduceOptions): Promise<ProduceResult | undefined> {
    try {
      const { stationName, draft } = this.#parse(options);
      return this.#publish(stationName, draft, undefined);
    } catch (error) {
      return Promise.reject(asRingstationError(error));
    }
  }

  forHandlersOf(origin: string): (options: unknown) => Output {
    return (options) => {
      try {
        const { stationName, draft } = this.#parse(options as ShortcutProduceOptions);
        const { isAsync } = draft;
        // The ack waits for the confirmation, and waits for room without a deadline.
        draft.isAsync = false;
        if ((options as ProduceOptions).ackWaitSec === undefined) draft.timeoutMs = Infinity;
        const confirmed = this.#publish(stationName, draft, origin);
        return {
          result: isAsync ? QUEUED : confirmed,
          confirmed,
          sizeBytes: draft.payload?.length ?? VALUE_BYTES,
        };
      } catch (error) {
        const refused = Promise.reject(asRingstationError(error));
        return { result: refused, confirmed: refused, sizeBytes: 0 };
      }
    };
  }

  /** Resolves when every shortcut call so far has handed its message to the backend, or failed. */
  async opened(): Promise<void> {
    const entries = [...this.#shortcuts.values()].flatMap((byName) => [...byName.values()]);
    await Promise.allSettled(entries.map(({ opening }) => opening));
  }

  /** Rejects with a failure that no `produce` or `flush` has reported. */
  async reportFailures(): Promise<void> {
    await Promise.all(Array.from(this.#failed, (publisher) => publisher.flush()));
  }

  post(publisher: Publisher, error: RingstationError): void {
    this.#failed.add(publisher);
    this.#scope.warn(`An asyncProduce failed. ${error.message}`);
  }

  withdraw(publisher: Publisher): void {
    this.#failed.delete(publisher);
  }

  #parse(given: ShortcutProduceOptions): { stationName: unknown; draft: Draft } {
    if (typeof given !== 'object' || given === null)
      throw is.invalid('The argument of produce()', 'an object', given);
    const options = this.#scope.tidy?.(given) ?? given;
    const { stationName, producerName } = options;
    if (producerName !== undefined) is.name(producerName, 'producerName');
    return { stationName, draft: draftOf(options, undefined, true) };
  }

  #publish(
    stationName: unknown,
    draft: Draft,
    origin: string | undefined,
  ): Promise<ProduceResult | undefined> {
    const { publisher, opening } = this.#entry(stationName, origin);
    if (publisher) return publisher.publish(draft);
    // The caller may change its message before the station is open. Callbacks of one promise keep their order.
    if (draft.payload === undefined) draft.value = snapshotOf(draft.value);
    else if (typeof draft.payload !== 'string') draft.payload = new Uint8Array(draft.payload);
    return opening.then((opened) => opened.publish(draft));
  }

  #entry(stationName: unknown, origin: string | undefined): Entry {
    let byName = this.#shortcuts.get(origin);
    if (!byName) this.#shortcuts.set(origin, (byName = new Map<string, Entry>()));

    const known = byName.get(stationName as string);
    if (isUsable(known)) return known;

    const names = stationNamesRule(is.required('produce()', 'stationName', stationName), 'stationName');
    // A list's key is no string that a caller could give as a name.
    const key = names.length === 1 ? names[0]! : `\0${names.join()}`;
    const existing = byName.get(key);
    if (isUsable(existing)) return existing;
    for (const [other, { publisher }] of byName) if (publisher?.isEnded) byName.delete(other);
    const entry: Entry = { publisher: undefined, opening: this.open(names, 'reject', origin) };
    entry.opening.then(
      (publisher) => (entry.publisher = publisher),
      () => byName.delete(key),
    );
    byName.set(key, entry);
    return entry;
  }
}

/** A deep copy that encodes as the value does, in JSON and in the binary formats. */
function snapshotOf(value: unknown, parents: unknown[] = []): unknown {
  if (typeof value !== 'object' || value === null || parents.includes(value)) return value;
  if (value instanceof Uint8Array) return Buffer.isBuffer(value) ? Buffer.from(value) : value.slice();
  if ('toJSON' in value && typeof value.toJSON === 'function')
    return snapshotOf(value.toJSON(), [...parents, value]);
  const copyOf = (item: unknown): unknown => snapshotOf(item, [...parents, value]);
  if (Array.isArray(value)) return value.map(copyOf);
  const isOrdinary = Object.prototype.toString.call(value) === '[object Object]';
  return isOrdinary
    ? Object.fromEntries(Object.entries(value).map(([name, item]) => [name, copyOf(item)]))
    : value;
}
