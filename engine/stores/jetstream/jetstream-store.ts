import type { Connection } from '../../broker/connection.js';
import type { Connections } from '../../broker/connections.js';
import type { Sender } from '../../broker/intake/ring-owners.js';
import { SchemaRegistry } from '../../broker/schema-registry.js';
import type { StationServices } from '../../broker/station-services.js';
import type { Store } from '../../broker/store.js';
import type { StoreCalls } from '../../protocol/calls.js';
import type { JetStreamOptions } from '../../protocol/server-settings.js';
import { within } from '../../support/alarm.js';
import { steadyMs } from '../../support/clock.js';
import { brokerClosed } from '../../support/common-errors.js';
import { messageOf } from '../../support/thrown.js';
import { toWire } from '../../support/wire-error.js';
import { clusterCalls } from './calls.js';
import { hopsFinished } from './receiving/idleness.js';
import { ClusterCatalog } from './server/catalog.js';
import { Closing } from './server/closing.js';
import { Server } from './server/server.js';
import type { Cluster } from './station/cluster-state.js';
import type { ClusterStation } from './station/cluster-station.js';
import { ClusterStations, warnOfConnection } from './station/cluster-stations.js';

/** Bounds work that keeps getting answers past the deadline, and never ends. */
const MAX_OVERTIME_MS = 15_000;

/** One station whose servers are away must not hold up `connect`. */
const MAX_REVIVING_MS = 5000;

/** Stores stations in a NATS JetStream cluster, which other processes use too. */
export class JetStreamStore implements Store {
  readonly #services: StationServices;
  readonly #connections: Connections;
  #cluster!: Cluster;
  #stations!: ClusterStations;
  readonly schemas = new SchemaRegistry();
  readonly opened: Promise<void>;

  constructor(options: JetStreamOptions, services: StationServices, connections: Connections) {
    this.#services = services;
    this.#connections = connections;
    this.opened = this.#open(options);
  }

  get stations(): ClusterStation[] {
    return this.#stations.all;
  }

  stationWithHandle(handle: number): ClusterStation | undefined {
    return this.#stations.withHandle(handle);
  }

  callsFor(connection: Connection): StoreCalls {
    return clusterCalls(this.#cluster, this.#stations, this.#services, this.#connections, connection);
  }

  holdsUp(sender: Sender, origin: number): boolean {
    return this.stations.some(({ publishers }) => publishers.holdsUp(sender, origin));
  }

  saveProgress(): Promise<void> {
    return this.#cluster.server.flush();
  }

  capsLifted(timeoutMs?: number): void {
    if (timeoutMs !== undefined) this.#cluster.closing.begin(timeoutMs);
    for (const { state } of this.stations) state.changed();
  }

  async finishHops(accepted: Promise<unknown>, timeoutMs: number): Promise<void> {
    await within(
      timeoutMs,
      accepted.then(() => hopsFinished(this.#stations, this.#cluster)),
    );
    this.#cluster.closing.hasFinishedHops = true;
    this.capsLifted();
  }

  async finish(): Promise<void> {
    const { server, closing } = this.#cluster;
    closing.hasFinishedHops = true;
    const isDone = (): boolean =>
      !server.isUp ||
      server.endedBy !== undefined ||
      (!closing.isWaiting && this.stations.every((station) => station.state.endedBy || station.isSettled));
    const limitMs = Math.max(closing.deadlineMs, steadyMs()) + MAX_OVERTIME_MS;
    const done = (): Promise<unknown> =>
      within(limitMs - steadyMs(), this.#services.conditions.until(isDone));
    for (const { intake } of this.stations) intake.drainAll();
    await done();
    // Handing messages back may still store something.
    for (const station of this.stations)
      for (const group of station.groups.values()) group.end(brokerClosed());
    await done();
    for (const station of this.stations) station.end(brokerClosed());
    await done();
  }

  async release(): Promise<void> {
    await this.#cluster.server.close();
    this.#cluster.closing.cancel();
  }

  async #open(options: JetStreamOptions): Promise<void> {
    const { conditions, reporter } = this.#services;
    const warn = (message: string): void => warnOfConnection(reporter, message);
    const reviveAll = (): Promise<unknown> => Promise.all(this.stations.map(({ state }) => state.revive()));
    const server = await Server.open(options.server, {
      warn,
      connected: (isUp) => {
        this.#connections.broadcast('connected', isUp);
        if (isUp)
          catalog
            .checkIntact()
            .then(reviveAll)
            .catch((error: unknown) => warn(messageOf(error)));
      },
      lost: (reason) => {
        warn(reason.message);
        for (const station of this.stations) station.end(reason);
        this.#connections.broadcast('ended', toWire(reason));
      },
    });
    const catalog: ClusterCatalog = new ClusterCatalog(server, (key) => this.#stations.follow(key));
    const closing = new Closing({
      server,
      conditions,
      warn,
      isPublishing: () => this.stations.some(({ publishers }) => !publishers.isIdle),
      abandon: () => {
        const reason = server.unreachable('the time to close is up');
        server.end(reason);
        for (const { publishers } of this.stations) publishers.end(reason);
        conditions.check();
      },
    });
    const { readOnly: isReadOnly, runsPipelines } = options;
    this.#cluster = {
      server,
      catalog,
      closing,
      schemas: this.schemas,
      isReadOnly,
      runsPipelines: runsPipelines && !isReadOnly,
    };
    this.#stations = new ClusterStations(this.#cluster, options, this.#services, this.#connections);
    if (!isReadOnly) await catalog.create();
    catalog.watch();
    await catalog.refresh();
    await within(MAX_REVIVING_MS, reviveAll());
  }
}
