import type { MessagePort } from 'node:worker_threads';
import type { ClientCalls, ServingCalls } from '../protocol/calls.js';
import { Agenda } from '../support/agenda.js';
import { asBuffer } from '../support/bytes.js';
import type { Channel } from '../support/channel.js';
import { brokerClosed, toWire } from '../support/errors.js';
import { Conditions, ignore } from '../support/promises.js';
import { Reporter } from '../support/reporter.js';
import { within } from '../support/time.js';
import { Connection } from './connection.js';
import { Connections } from './connections.js';
import { consumerCalls } from './consumer-calls.js';
import { blameCrash, blameThreadDeath } from './groups/leases/blame.js';
import { Isolation } from './groups/leases/isolation.js';
import { Memberships } from './groups/memberships.js';
import type { StationServices } from './station-services.js';
import { liveStation, type Store } from './store.js';

/** The thread that serves all of a broker's others: it drains their rings into a store, and leases messages to them. */
export class ServingThread {
  readonly #memberships = new Memberships();
  readonly #reporter = new Reporter((message, fields) => this.#host.channel.tell('warn', message, fields));
  readonly #isolation = new Isolation(
    () => this.connections.leases,
    () => this.#store.catalog.stations.forEach(({ state }) => state.changed()),
  );
  /** The thread that called `connect`. */
  readonly #host: Connection;
  readonly #store: Store;
  #shutDown: Promise<void> | undefined;
  readonly connections = new Connections(() => this.#store.catalog.stations);

  constructor(port: MessagePort, openStore: (services: StationServices) => Store) {
    this.#host = this.#connect(port);
    this.#store = openStore({
      connections: this.connections,
      agenda: new Agenda(),
      conditions: new Conditions(),
      reporter: this.#reporter,
      isolation: this.#isolation,
      memberships: this.#memberships,
      host: this.#host.channel,
    });
    this.#store.opened.catch(ignore);
  }

  /** A pool thread comes with the connection of its pool, and the token that names it there. */
  #connect(port: MessagePort, pool?: { channel: Channel<ClientCalls>; token: number }): Connection {
    const connection: Connection = new Connection(port, this.#memberships, {
      onStuck: pool && (() => pool.channel.tell('stuck', pool.token)),
      isHeldUp: (origin) => this.#store.holdsUp(connection, origin),
      onLongCall: () => this.#store.crashRecord?.refreshSoon(),
      granting: (leases) => this.#store.crashRecord?.noteGrant(leases),
      ended: () => {
        const { leases, watchdog, ownerId } = connection;
        if (pool) pool.channel.tell('poolThreadEnded', pool.token, blameThreadDeath(leases, watchdog.stuck));
        else blameCrash(leases.all);
        connection.release();
        this.connections.delete(connection);
        if (ownerId !== undefined) for (const { intake } of this.#store.catalog.stations) intake.drainAll();
      },
    });
    connection.answer({ hello: () => this.#greet(connection) });
    this.connections.add(connection);
    return connection;
  }

  #callsOf(connection: Connection): Omit<ServingCalls, 'hello'> {
    const store = this.#store;
    const { channel } = connection;
    return {
      ...store.callsFor(connection),
      ...consumerCalls(connection, this.#memberships),
      accept: (port, token) => void this.#connect(port, token === undefined ? undefined : { channel, token }),

      drain: (handle, partition) => store.catalog.withHandle(handle)?.intake.drain(partition),
      largeFrame(handle, partition, ticket, frame) {
        const station = store.catalog.withHandle(handle);
        if (station) connection.largeFrames.set(ticket, asBuffer(frame));
        station?.intake.drain(partition);
      },
      async room(handle, partition, ignoresGate) {
        const mayPass = (): boolean => ignoresGate || connection.ignoresCaps;
        await liveStation(store.catalog.withHandle(handle)).intake.room(partition, mayPass);
        return mayPass();
      },

      liftCaps: (timeoutMs) => this.#liftCaps(connection, timeoutMs),
      finishWork: (timeoutMs) => store.finishHops(this.#finishSharedThreads(), timeoutMs),
      async goodbye() {
        connection.release();
        await store.saveProgress().catch(ignore);
      },
      exiting: (isOutOfWork) => {
        connection.leases.hasExited = true;
        if (isOutOfWork) connection.release();
        else if (connection === this.#host) blameCrash(this.connections.leases);
      },
      shutDown: (timeoutMs) => (this.#shutDown ??= this.#close(timeoutMs)),
      shutDownNow: (done) =>
        void (this.#shutDown ??= this.#close(0)).catch(ignore).finally(() => {
          Atomics.store(done, 0, 1);
          Atomics.notify(done, 0);
        }),
    };
  }

  async #greet(connection: Connection): Promise<number> {
    await this.#store.opened;
    if (this.#shutDown || connection.hasEnded) throw brokerClosed();
    const ownerId = (connection.ownerId = this.connections.owners.enter(connection));
    connection.answer(this.#callsOf(connection));
    const schemaPort = this.#store.catalog.schemas.openPort();
    connection.channel.transfer(schemaPort).tell('schemaPort', schemaPort);
    return ownerId;
  }

  #liftCaps(connection: Connection, timeoutMs: number): void {
    const isHost = connection === this.#host;
    for (const closing of isHost ? this.connections : [connection]) closing.ignoresCaps = true;
    this.#store.capsLifted(isHost ? timeoutMs : undefined);
  }

  /** Stores and saves everything, and lets go of the store. Other threads get `timeoutMs` to send their last messages. */
  async #close(timeoutMs: number): Promise<void> {
    try {
      this.#liftCaps(this.#host, timeoutMs);
      if (timeoutMs > 0) await within(timeoutMs, this.#finishSharedThreads());
      for (const connection of this.connections) connection.release();
      this.#isolation.end();
      await this.#store.finish();
    } finally {
      this.#reporter.flush();
      this.#host.channel.flush();
      for (const { channel } of this.connections) {
        if (channel === this.#host.channel) continue;
        channel.tell('ended', toWire(brokerClosed()));
        channel.close(brokerClosed());
      }
      await this.#store.release();
    }
  }

  /** Has the program's own threads send their last messages. */
  #finishSharedThreads(): Promise<unknown> {
    const threads = [...this.connections].filter(
      (connection) =>
        connection.ownerId !== undefined && connection !== this.#host && !connection.isPoolThread,
    );
    return Promise.allSettled(threads.map(({ channel }) => channel.ask('finish')));
  }
}
