import { join } from 'node:path';
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import type { Backend, ReadRequest } from '../../backend/backend.js';
import { checkDataDirectory } from '../../log/directory-lock.js';
import { ReadOnlyVolume } from '../../log/read-only-volume.js';
import { ClientBackend } from '../../serving/client/backend.js';
import type { Warn } from '../../serving/client/link.js';
import type { ClientCalls, Page, StationInfo, AuthorityCalls } from '../../serving/protocol.js';
import { SchemaRegistry } from '../../serving/schema-registry.js';
import { Channel } from '../../support/channel.js';
import { brokerClosed, readOnly } from '../../support/common-errors.js';
import { ignore } from '../../support/deferred.js';
import { readDeadLetters, readMessages } from '../station/browse.js';
import type { StationStore } from '../station/station-store.js';
import { statsOf } from '../station/stats.js';
import { schemasIn } from '../writer/schema-file.js';
import { readStationFile, stationNamesIn, wasNeverCreated } from '../writer/station-file.js';
import { Snapshots } from './snapshot.js';

type ObserverOptions = ConstructorParameters<typeof Snapshots>[1];

function refuse(): never {
  throw readOnly();
}

/** Stands in for the writer, on the calling thread: it answers the calls that only read, from the files. */
class Observer {
  readonly #volume = new ReadOnlyVolume();
  readonly #dataDir: string;
  readonly #snapshots: Snapshots;
  /** A station's handle is its index plus 1. */
  readonly #known: { name: string; id: string }[] = [];

  constructor(options: ObserverOptions) {
    checkDataDirectory(options.dataDir);
    this.#dataDir = options.dataDir;
    this.#snapshots = new Snapshots(this.#volume, options);
  }

  serve(port: MessagePort): void {
    const schemas = (): SchemaRegistry => schemasIn(this.#volume, this.#dataDir);
    const { port1: schemaSender, port2: schemaPort } = new MessageChannel();
    let sentSchemas = 0;
    // Schemas are read after the messages, so that they include every one which those name.
    const page = async (handle: number, read: (station: StationStore) => Page): Promise<Page> => {
      const result = await this.#read(handle, read);
      const { versions } = schemas();
      if (versions.length > sentSchemas) schemaSender.postMessage(versions.slice(sentSchemas));
      sentSchemas = versions.length;
      return result;
    };
    const calls = {
      hello: () => (channel.transfer(schemaPort).tell('schemaPort', schemaPort), 0),
      accept: (other: MessagePort) => this.serve(other),
      liftCaps: ignore,
      goodbye: ignore,
      idle: ignore,
      schemas: () => schemas().list(),
      stationNames: () => stationNamesIn(this.#volume, join(this.#dataDir, 'stations')),
      findStation: (name: string) => {
        const info = this.#find(name);
        if (info) channel.tell('stationChanged', info.handle, info.settings);
        return info;
      },
      stats: (handle: number) => this.#read(handle, statsOf),
      read: (handle: number, request: ReadRequest) =>
        page(handle, (station) => readMessages(station, request)),
      deadLetters: (handle: number, after: number, limit: number) =>
        this.#read(handle, (station) => readDeadLetters(station, after, limit)),
    } satisfies Partial<Record<keyof AuthorityCalls, unknown>>;
    const channel: Channel<ClientCalls> = new Channel(
      port,
      new Proxy(calls, { get: (known, name) => known[name as keyof typeof calls] ?? refuse }),
      brokerClosed,
    );
  }

  #find(name: string): StationInfo | undefined {
    const directory = join(this.#dataDir, 'stations', name);
    if (wasNeverCreated(this.#volume, directory)) return undefined;
    const { id, settings } = readStationFile(this.#volume, directory);
    const handle =
      this.#known.findIndex((known) => known.id === id && known.name === name) + 1 ||
      this.#known.push({ name, id });
    return { handle, name, settings, rings: [], schemaId: new Int32Array(1) };
  }

  #read<Result>(handle: number, read: (station: StationStore) => Result): Promise<Result> {
    const { name, id } = this.#known[handle - 1]!;
    return this.#snapshots.read(name, id, read);
  }
}

/** A backend that takes no lock and changes nothing. */
export function observeEmbedded(options: ObserverOptions, warn: Warn): Promise<Backend> {
  const observer = new Observer(options);
  const { port1, port2 } = new MessageChannel();
  observer.serve(port1);
  return ClientBackend.connect(port2, warn);
}
