import type { MessagePort } from 'node:worker_threads';
import type { PoolThreadWatch } from '../backend/backend.js';
import { within } from '../support/alarm.js';
import { brokerClosed, stationDestroyed } from '../support/common-errors.js';
import { Conditions } from '../support/conditions.js';
import { ignore } from '../support/deferred.js';
import { Reporter } from '../support/reporter.js';
import { droppedSharedMemory } from '../support/shared-garbage.js';
import { toWire } from '../support/wire-error.js';
import { Agenda } from './agenda.js';
import { Connection } from './connection.js';
import { blameCrash } from './dispatch/blame.js';
import type { GroupHome } from './dispatch/dispatched-group.js';
import type { HeldLease } from './dispatch/held-lease.js';
import type { Holder, Seat } from './dispatch/holder.js';
import { Isolation } from './dispatch/isolation.js';
import type { Intake } from './intake.js';
import type { ClientCalls, StationInfo, StorageCalls } from './protocol.js';
import { OwnerTable } from './ring-owners.js';
import type { SchemaRegistry } from './schema-registry.js';

/** What the stations of one serving thread share, whatever stores their messages. */
export interface ThreadServices {
  /** The thread that called `connect`. */
  readonly host: Holder;
  /** By consumer id. */
  readonly seats: Map<string, Seat>;
  readonly agenda: Pick<Agenda, 'add'>;
  readonly reporter: Reporter;
  readonly isolation: Isolation;
  /** Checked whenever a station has changed. */
  readonly conditions: Conditions;
  stationWithHandle(handle: number): { readonly name: string } | undefined;
}

export interface CrashWitness {
  /** Called before the leases are sent. */
  noteGrant(leases: HeldLease[]): void;
  /** Called while any message has been running for a while. */
  refreshSoon(): void;
}

export interface ServedStation extends GroupHome {
  readonly intake: Intake;
  /** Shared with every producer: the id of the schema version in force. */
  readonly schemaId: Int32Array;
  /** Whether a function or sink can still get on with what this broker has accepted. */
  readonly hasHopWork?: boolean;
}

/** The thread that serves all of a broker's others: it drains their rings, and leases messages to them. */
export abstract class Authority<Station extends ServedStation = ServedStation> implements ThreadServices {
  readonly owners = new OwnerTable(() => this.stations);
  readonly seats = new Map<string, Seat>();
  readonly agenda = new Agenda();
  readonly conditions = new Conditions();
  readonly reporter = new Reporter((message, fields) => this.host.channel.tell('warn', message, fields));
  readonly isolation = new Isolation(
    () => this.leases,
    () => this.stations.forEach((station) => station.changed()),
  );
  /** Keeps what is in handlers' hands where the next opening finds it. */
  crashes: CrashWitness = { noteGrant: ignore, refreshSoon: ignore };
  readonly host: Connection;
  protected readonly connections = new Set<Connection>();
  #shutDown: Promise<void> | undefined;

  constructor(port: MessagePort) {
    this.host = this.accept(port, undefined);
  }

  protected abstract readonly opened: Promise<void>;
  abstract get stations(): Station[];
  abstract get schemas(): SchemaRegistry;
  abstract stationWithHandle(handle: number): Station | undefined;
  abstract storageCalls(connection: Connection): StorageCalls;
  /** Whether what the handlers of station `origin` produced through `connection` is waiting for room. */
  abstract holdsUp(connection: Connection, origin: number): boolean;
  /** Resolves when every ack so far would survive a crash. */
  abstract saveProgress(): Promise<void>;
  /** Some connections now ignore caps. */
  protected abstract capsLifted(): void;
  /** Stores what has been accepted, and ends the stations. */
  protected abstract finish(timeoutMs: number): Promise<void>;
  protected abstract release(): Promise<void>;

  get leases(): HeldLease[] {
    return [...this.connections].flatMap(({ leases }) => [...leases.values()]);
  }

  /** Throws if the station has ended. */
  stationOf(handle: number): Station {
    const station = this.stationWithHandle(handle);
    if (!station || station.endedBy) throw station?.endedBy ?? stationDestroyed();
    return station;
  }

  infoOf({ handle, name, settings, intake, schemaId }: Station): StationInfo {
    return { handle, name, settings, schemaId, rings: intake.rings(this.owners) };
  }

  accept(port: MessagePort, poolThread: PoolThreadWatch | undefined): Connection {
    const connection = new Connection(this, port, poolThread);
    this.connections.add(connection);
    return connection;
  }

  async greet(connection: Connection): Promise<number> {
    await this.opened;
    if (this.#shutDown || connection.hasEnded) throw brokerClosed();
    const ownerId = (connection.ownerId = this.owners.enter(connection));
    const schemaPort = this.schemas.openPort();
    connection.channel.transfer(schemaPort).tell('schemaPort', schemaPort);
    return ownerId;
  }

  forget(connection: Connection): void {
    this.connections.delete(connection);
    if (connection.ownerId !== undefined) for (const { intake } of this.stations) intake.drainAll();
  }

  broadcast<Name extends keyof ClientCalls>(name: Name, ...args: Parameters<ClientCalls[Name]>): void {
    for (const { channel, ownerId } of this.connections)
      if (ownerId !== undefined) channel.tell(name, ...args);
  }

  /** Tells every thread, and has them free the station's shared memory. */
  announceDestroyed({ handle, intake }: Station, segmentBytes = 0): void {
    const sharedBytes = intake.sizeBytes + segmentBytes;
    this.broadcast('stationDestroyed', handle, sharedBytes);
    this.owners.forgetRings(intake.ringCount);
    droppedSharedMemory(sharedBytes);
  }

  liftCaps(connection: Connection, _timeoutMs: number): void {
    for (const closing of connection === this.host ? this.connections : [connection])
      closing.ignoresCaps = true;
    this.capsLifted();
  }

  noteExit(connection: Connection, isOutOfWork: boolean): void {
    connection.hasExited = true;
    if (isOutOfWork) connection.release();
    else if (connection === this.host) blameCrash(this.leases);
  }

  async finishWork(timeoutMs: number): Promise<void> {
    const finished = this.#finishGuests().then(() =>
      this.conditions.until(() => !this.stations.some(({ hasHopWork }) => hasHopWork)),
    );
    await within(timeoutMs, finished);
  }

  /** Stores and saves everything, and lets go of the storage. Other threads get `timeoutMs` to send their last messages. */
  shutDown(timeoutMs: number): Promise<void> {
    return (this.#shutDown ??= this.#dismissThreads(timeoutMs)
      .then(() => this.finish(timeoutMs))
      .finally(() => {
        this.reporter.flush();
        this.host.channel.flush();
        for (const connection of this.connections) {
          if (connection === this.host) continue;
          connection.channel.tell('ended', toWire(brokerClosed()));
          connection.channel.close(brokerClosed());
        }
        return this.release();
      }));
  }

  async #dismissThreads(timeoutMs: number): Promise<void> {
    this.liftCaps(this.host, timeoutMs);
    if (timeoutMs > 0) await within(timeoutMs, this.#finishGuests());
    for (const connection of this.connections) connection.release();
    this.isolation.end();
  }

  /** Has the program's own threads send their last messages. */
  #finishGuests(): Promise<unknown> {
    const guests = [...this.connections].filter(
      (connection) =>
        connection.ownerId !== undefined && connection !== this.host && !connection.isPoolThread,
    );
    return Promise.allSettled(guests.map(({ channel }) => channel.ask('finish')));
  }
}
