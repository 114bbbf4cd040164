import type { StationBackend } from '../backend/backend.js';
import { checkSize, extrasOf, partitionOfHash } from '../backend/encoding.js';
import type { SinkDefinition } from '../backend/pipeline.js';
import type { HopInput } from '../delivery/message.js';
import { messageOf, RingstationError, show } from '../support/errors.js';
import { NAME_RULE, nameFrom } from '../support/names.js';
import type { Codecs } from './schemas/codecs.js';
import { schemaNote } from './schemas/schema-note.js';

const MAX_CACHED_ROUTES = 4096;
const MAX_CACHED_TEXT = 256;

/** The hop that copies a station's messages to others. A message goes to all of its destinations, or to none. */
export class SinkRouter {
  readonly #source: string;
  readonly #sink: SinkDefinition;
  readonly #codecs: Codecs;
  readonly #open: (name: string) => Promise<StationBackend>;
  readonly #onBlocked: (error: unknown) => void;
  readonly #stations = new Map<string, StationBackend>();
  /** Destinations by the text of the headers, which in most streams takes few values. */
  readonly #routes = new Map<string, string[]>();

  constructor(
    source: string,
    sink: SinkDefinition,
    codecs: Codecs,
    open: (name: string) => Promise<StationBackend>,
    onBlocked: (error: unknown) => void,
  ) {
    this.#source = source;
    this.#sink = sink;
    this.#codecs = codecs;
    this.#open = open;
    this.#onBlocked = onBlocked;
  }

  /** Returns a promise only if a destination must be opened first. */
  handle(input: HopInput): Promise<void> | void {
    const { rows, row } = input;
    const headersJson = rows.headersJson(row);
    const trail = rows.trail(row);
    try {
      const names = this.#routeOf(headersJson);
      this.#refuseLoop(trail, names);
      if (names.every(this.#isOpen)) return this.#copy(input, names, headersJson, trail);
      return this.#openAll(names)
        .then(() => this.#copy(input, names, headersJson, trail))
        .catch((thrown: unknown) => this.#refuse(input, thrown));
    } catch (thrown) {
      return this.#refuse(input, thrown);
    }
  }

  readonly #isOpen = (name: string): boolean => {
    const station = this.#stations.get(name);
    return station !== undefined && !station.endedBy;
  };

  async #openAll(names: string[]): Promise<void> {
    for (const name of names) if (!this.#isOpen(name)) this.#stations.set(name, await this.#open(name));
  }

  #routeOf(headersJson: string): string[] {
    const { toStation, headerName } = this.#sink;
    const text = toStation ? '' : headersJson;
    let names = this.#routes.get(text);
    if (names) return names;
    names = toStation
      ? [toStation]
      : namesIn(JSON.parse(text || '{}') as Record<string, string>, headerName!);
    if (this.#routes.size < MAX_CACHED_ROUTES && text.length <= MAX_CACHED_TEXT)
      this.#routes.set(text, names);
    return names;
  }

  #refuseLoop(trail: string, names: string[]): void {
    const source = this.#source;
    if (trail === '' && !names.includes(source)) return;
    const visited = trail === '' ? [] : trail.split(',');
    const again = visited.includes(source)
      ? []
      : names.filter((name) => name === source || visited.includes(name)).slice(0, 1);
    if (again.length === 0 && !visited.includes(source)) return;
    throw new Error(`Routing loop: ${[...visited, source, ...again].join(' → ')}.`);
  }

  #copy(input: HopInput, names: string[], headersJson: string, trail: string): void {
    const { rows, row } = input;
    const data = rows.data(row);
    const copies = names.map((name) => {
      const { id, settings, schemaId } = this.#stations.get(name)!;
      const conformed = schemaId === 0 ? data : this.#codecs.conform(schemaId, data);
      if (!(conformed instanceof RingstationError)) checkSize(conformed, name, settings);
      return { id, settings, schemaId, conformed };
    });
    const transfer = input.transfer();
    if (!transfer) return;

    const extras = extrasOf(rows.key(row) ?? '', headersJson);
    extras.trail = trail === '' ? this.#source : `${trail},${this.#source}`;
    // A replay after a crash must choose the same partitions.
    const spread = rows.sequence(row) + rows.partition(row);
    let isSkipped = false;
    for (const { id, settings, schemaId, conformed } of copies) {
      const partitions = settings.partitionsNumber;
      const partition = extras.key ? partitionOfHash(extras.keyHash, partitions) : (spread % partitions) + 1;
      const isRefused = conformed instanceof RingstationError;
      extras.schemaId = (isRefused ? 0 : schemaId) || rows.schemaId(row);
      extras.note = isRefused ? schemaNote(conformed, partition) : '';
      if (isRefused && !settings.sendSchemaFailedMsgToDls) isSkipped = true;
      else transfer.add(id, partition, isRefused ? data : conformed, extras);
    }
    transfer.tally(0, isSkipped);
  }

  #refuse(input: HopInput, thrown: unknown): void {
    const isOwnFault =
      !(thrown instanceof RingstationError) ||
      ['TOO_MANY_STATIONS', 'MESSAGE_TOO_LARGE'].includes(thrown.code);
    if (isOwnFault) input.refuse('routing', this.#sink.name, messageOf(thrown));
    else {
      input.postpone();
      this.#onBlocked(thrown);
    }
  }
}

function namesIn(headers: Record<string, string>, headerName: string): string[] {
  if (!Object.hasOwn(headers, headerName)) throw new Error(`The message has no header ${show(headerName)}.`);
  const names = headers[headerName]!.split(',').map((part) => {
    const name = nameFrom(part.trim());
    if (name) return name;
    throw new Error(
      `The header ${show(headerName)} names the station ${show(part.trim())}, and a name is ${NAME_RULE}.`,
    );
  });
  return [...new Set(names)];
}
