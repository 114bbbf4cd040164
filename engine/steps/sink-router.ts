import type { Message } from '../client/consume/message.js';
import type { Publishers } from '../client/produce/publishers.js';
import type { ClientStation } from '../client/station.js';
import type { Payload } from '../frame/extras.js';
import { checkSize, extrasOf, partitionOfHash, sureBytesOf } from '../protocol/encoding/values.js';
import { MAX_REASON_LENGTH } from '../protocol/records.js';
import type { SinkDefinition } from '../protocol/steps.js';
import { messageOf, RingstationError, show } from '../support/errors.js';
import { NAME_RULE, nameFrom } from '../support/names.js';
import type { Codecs } from '../validation/codecs.js';
import { schemaNote } from '../validation/schema-note.js';

interface Route {
  readonly names: string[];
  /** Whether it names the sink's own station. */
  readonly isLoop: boolean;
  stations: ClientStation[] | undefined;
}

const MAX_CACHED_ROUTES = 4096;

/** The hop that copies a station's messages to others. A message goes to all of its destinations, or to none. */
export class SinkRouter {
  readonly #source: string;
  readonly #sink: SinkDefinition;
  readonly #codecs: Codecs;
  readonly #publishers: Publishers;
  readonly #onBlocked: (error: unknown) => void;
  readonly #stations = new Map<string, ClientStation>();
  readonly #byValue = new Map<string, Route>();

  constructor(
    source: string,
    sink: SinkDefinition,
    codecs: Codecs,
    publishers: Publishers,
    onBlocked: (error: unknown) => void,
  ) {
    this.#source = source;
    this.#sink = sink;
    this.#codecs = codecs;
    this.#publishers = publishers;
    this.#onBlocked = onBlocked;
  }

  /** Returns a promise only if a destination must be opened first. */
  handle(input: Message): Promise<void> | void {
    const { rows, row } = input;
    try {
      const route = this.#routeOf(input);
      const trail = rows.trail(row);
      if (trail !== '' || route.isLoop) this.#refuseLoop(trail, route.names);
      if (route.stations?.every(isUsable)) return this.#copy(input, route.stations, trail);
      return this.#openAll(route)
        .then((stations) => this.#copy(input, stations, trail))
        .catch((thrown: unknown) => this.#refuse(input, thrown));
    } catch (thrown) {
      return this.#refuse(input, thrown);
    }
  }

  #routeOf({ rows, row }: Message): Route {
    const { toStation, headerName } = this.#sink;
    const value = toStation ?? rows.frame.headers.valueAt(row, headerName!);
    if (value === undefined) throw new Error(`The message has no header ${show(headerName)}.`);
    let route = this.#byValue.get(value);
    if (!route) {
      const names = namesIn(value, headerName!);
      route = { names, isLoop: names.includes(this.#source), stations: undefined };
      if (this.#byValue.size >= MAX_CACHED_ROUTES) this.#byValue.clear();
      this.#byValue.set(value, route);
    }

    return route;
  }

  async #openAll(route: Route): Promise<ClientStation[]> {
    const stations: ClientStation[] = [];
    for (const name of route.names) {
      const known = this.#stations.get(name);
      stations.push(known && isUsable(known) ? known : await this.#publishers.openStation(name));
      this.#stations.set(name, stations.at(-1)!);
    }
    return (route.stations = stations);
  }

  #refuseLoop(trail: string, names: string[]): void {
    const path = [...(trail === '' ? [] : trail.split(',')), this.#source];
    if (path.indexOf(this.#source) === path.length - 1) {
      const again = names.find((name) => path.includes(name));
      if (!again) return;
      path.push(again);
    }
    throw new Error(`Routing loop: ${path.join(' → ')}.`);
  }

  #copy(input: Message, stations: ClientStation[], sourceTrail: string): void {
    const { rows, row } = input;
    // Only the destinations whose schema changes the payload, or refuses it, have an entry.
    let conformed: (Payload | RingstationError)[] | undefined;
    for (let index = 0; index < stations.length; index++) {
      const { name, settings, schemaId } = stations[index]!;
      if (schemaId === 0 && rows.payloads.sizeAt(row) <= sureBytesOf(settings)) continue;
      const data = rows.payloads.bytesAt(row);
      const result = schemaId === 0 ? data : this.#codecs.conform(schemaId, data);
      if (!(result instanceof RingstationError)) checkSize(result, name, settings);
      if (result !== data) (conformed ??= [])[index] = result;
    }
    const outputs = input.outputs();
    if (!outputs) return;

    const trail = sourceTrail === '' ? this.#source : `${sourceTrail},${this.#source}`;
    let isSkipped = false;
    for (let index = 0; index < stations.length; index++) {
      const { handle, settings, schemaId } = stations[index]!;
      const partition = settings.partitionsNumber === 1 ? 1 : partitionFor(input, settings.partitionsNumber);
      const result = conformed?.[index];
      const isRefused = result instanceof RingstationError;
      const changes = { trail, schemaId: (isRefused ? 0 : schemaId) || rows.schemaId(row) };
      if (result === undefined) outputs.copy(handle, partition, changes);
      else if (isRefused && !settings.sendSchemaFailedMsgToDls) isSkipped = true;
      else {
        const extras = Object.assign(
          extrasOf(rows.frame.keyAt(row) ?? '', rows.frame.headers.jsonAt(row)),
          changes,
        );
        if (isRefused) extras.note = schemaNote(result, partition);
        outputs.add(handle, partition, isRefused ? rows.payloads.bytesAt(row) : result, extras);
      }
    }
    outputs.tally(0, isSkipped);
  }

  #refuse(input: Message, thrown: unknown): void {
    const isOwnFault =
      !(thrown instanceof RingstationError) ||
      ['TOO_MANY_STATIONS', 'MESSAGE_TOO_LARGE'].includes(thrown.code);
    input.fail(
      isOwnFault
        ? { kind: 'dead', reason: messageOf(thrown).slice(0, MAX_REASON_LENGTH) }
        : { kind: 'blocked' },
    );
    if (!isOwnFault) this.#onBlocked(thrown);
  }
}

const isUsable = ({ endedBy }: ClientStation): boolean => endedBy === undefined;

/** A replay after a crash must choose the same partition. */
function partitionFor({ rows, row }: Message, partitions: number): number {
  return partitionOfHash(rows.keyHash(row) ?? rows.sequence(row) + rows.partition(row), partitions);
}

function namesIn(value: string, headerName: string): string[] {
  const names = value.split(',').map((part) => {
    const name = nameFrom(part.trim());
    if (name) return name;
    throw new Error(
      `The header ${show(headerName)} names the station ${show(part.trim())}, and a name is ${NAME_RULE}.`,
    );
  });
  return [...new Set(names)];
}
