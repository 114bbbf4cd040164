import { setTimeout as sleep } from 'node:timers/promises';
import type { SchemaRegistry } from '../../../broker/schema-registry.js';
import type { StationServices } from '../../../broker/station-services.js';
import { StationState } from '../../../broker/station-state.js';
import type { JetStreamOptions } from '../../../protocol/settings.js';
import { systemCodeOf, type RingstationError } from '../../../support/errors.js';
import { messageOf } from '../../../support/thrown.js';
import { Alarm } from '../../../support/time.js';
import type { Closing } from '../server/closing.js';
import type { Definitions } from '../server/definitions.js';
import type { Server } from '../server/server.js';
import { Faults } from './faults.js';
import type { ClusterRecord } from './record.js';
import { StationAdmin } from './station-admin.js';

const SETTLING_MS = 500;

/** A change that has not ended by then was left half done, or came from an older version. */
const REVIVE_MS = 5000;

/** What the stations of one broker share of the cluster. */
export interface Cluster extends StationServices, Omit<JetStreamOptions, 'server'> {
  readonly server: Server;
  readonly definitions: Definitions;
  readonly schemas: SchemaRegistry;
  readonly closing: Closing;
}

/** A station as this process last saw its record, and the way to its streams. */
export class ClusterState extends StationState {
  readonly #reviveAlarm = new Alarm(() => void this.revive());
  #reviving: Promise<void> | undefined;
  readonly cluster: Cluster;
  readonly server: Server;
  readonly admin: StationAdmin;
  readonly faults = new Faults((message) => this.warn('fault', message));
  record: ClusterRecord;

  constructor(
    cluster: Cluster,
    handle: number,
    record: ClusterRecord,

    react: () => void,
  ) {
    super({ ...record, handle }, cluster, react);
    this.cluster = cluster;
    this.server = cluster.server;
    this.admin = new StationAdmin(cluster.server, cluster.definitions, record);
    this.record = record;
  }

  follow(record: ClusterRecord): void {
    this.record = record;
    this.settings = record.settings;
    if (record.state === 'changing') this.#reviveAlarm.ringWithin(REVIVE_MS);
  }

  /** A stream or consumer that is missing is usually being made or removed by another process. */
  async ask<Answer>(request: () => Promise<Answer>): Promise<Answer> {
    try {
      return await request();
    } catch (error) {
      if (systemCodeOf(error) !== 'NOT_FOUND') throw error;
      await this.revive();
      await this.admin.current();
      if (this.record.state === 'changing') await sleep(SETTLING_MS);
      return request();
    }
  }

  /** Makes its streams match its record. If that fails, it says so, and tries again later. */
  revive(): Promise<void> {
    if (this.cluster.readOnly) return Promise.resolve();
    return (this.#reviving ??= this.admin
      .revive()
      .then(
        () => this.faults.clear(this.admin),
        (error: unknown) => {
          if (this.endedBy) return;
          this.faults.report(this.admin, `Its streams cannot be brought up to date. ${messageOf(error)}`);
          this.#reviveAlarm.ringWithin(REVIVE_MS);
        },
      )
      .finally(() => (this.#reviving = undefined)));
  }

  end(reason: RingstationError): void {
    this.endedBy = reason;
    this.#reviveAlarm.cancel();
  }
}
