import { setTimeout as sleep } from 'node:timers/promises';
import type { ConsumerPolicy, Position, StationSettings } from '../../backend/settings.js';
import { NO_SHELF } from '../../log/journal.js';
import type { ServedStation, ThreadServices } from '../../serving/authority.js';
import type { Connection } from '../../serving/connection.js';
import { Hop } from '../../serving/hops/hop.js';
import { Intake, type Sender } from '../../serving/intake.js';
import { Alarm } from '../../support/alarm.js';
import { groupDeleted } from '../../support/common-errors.js';
import { messageOf, type RingstationError, systemCodeOf } from '../../support/errors.js';
import { ClusterGroup } from '../receiving/cluster-group.js';
import type { Relay } from '../relay.js';
import { Outlets } from '../sending/outlets.js';
import type { Server } from '../server/server.js';
import { Faults } from './faults.js';
import { ensureGroup, hopWorkIn, namedGroup } from './group-admin.js';
import { unsupported } from './limits.js';
import { type ClusterRecord, groupIn, type GroupRecord } from './record.js';
import { Releaser } from './releaser.js';
import { Retention } from './retention.js';
import { StationAdmin } from './station-admin.js';
import { tidyFunctions } from './step-admin.js';

const SETTLING_MS = 500;
const TIDY_MS = 1000;
/** A change that has not ended by then was left half done, or came from an older version. */
const REVIVE_MS = 5000;

/** A station of the cluster as it runs in this process. It follows its record, whichever process changes that. */
export class ClusterStation implements ServedStation {
  readonly #reaction = this.#react.bind(this);
  readonly #works = new Map<string, string>();
  readonly #tidyAlarm = new Alarm(() => void this.#tidy());
  readonly #reviveAlarm = new Alarm(() => void this.revive());
  readonly #retention = new Retention(this);
  #releaser: Releaser | undefined;
  #reviving: Promise<void> | undefined;
  readonly handle: number;
  readonly id: string;
  readonly name: string;
  readonly relay: Relay;
  readonly admin: StationAdmin;
  readonly shelf = NO_SHELF;
  readonly faults = new Faults((message) => this.warn('fault', message));
  readonly schemaId = new Int32Array(new SharedArrayBuffer(4));
  readonly intake: Intake = new Intake(this);
  readonly outlets: Outlets = new Outlets(this);
  /** Those that have been joined here, and the hops. */
  readonly groups = new Map<string, ClusterGroup>();
  record: ClusterRecord;
  endedBy: RingstationError | undefined;

  constructor(relay: Relay, handle: number, record: ClusterRecord) {
    this.relay = relay;
    this.handle = handle;
    this.id = record.id;
    this.name = record.name;
    this.record = record;
    this.admin = new StationAdmin(relay.server, relay.catalog, record);
  }

  get server(): Server {
    return this.relay.server;
  }

  get services(): ThreadServices {
    return this.relay;
  }

  get settings(): StationSettings {
    return this.record.settings;
  }

  get isSettled(): boolean {
    return (
      this.intake.isEmpty &&
      this.outlets.isIdle &&
      [...this.groups.values()].every((group) => !group.isStoring)
    );
  }

  follow(record: ClusterRecord): void {
    this.record = record;
    for (const group of this.groups.values()) {
      const own = groupIn(record, group.name);
      if (own) group.follow(own, record.purgeCount);
      else {
        group.end(groupDeleted(group.name));
        this.groups.delete(group.name);
        this.#works.delete(group.name);
      }
    }
    if (this.relay.runsPipelines && record.migration?.isDone !== false) this.#followPipeline();
    if (!this.relay.isReadOnly) this.#retention.follow();
    if (record.state === 'changing') this.#reviveAlarm.ringWithin(REVIVE_MS);
    this.changed();
  }

  async join(connection: Connection, policy: ConsumerPolicy, start: Position): Promise<void> {
    if (policy.ordered && policy.atMostOnce)
      throw unsupported(
        "ordered with deliveryStrategy: 'atMostOnce'",
        'an ack cannot be taken back, so messages that a stop hands back would lose their place. Use maxMsgDeliveries: 1 instead',
      );
    await ensureGroup(this.admin, policy.group, start, policy);
    const group = this.#groupOf(namedGroup(this.record, policy.group));
    await group.checkOthers(policy);
    if (group.endedBy) throw group.endedBy;
    if (!connection.hasEnded) connection.join(group, policy);
  }

  offer(sender: Sender, partition: number, frame: Buffer): void {
    this.outlets.offer(sender, partition, frame);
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
    if (this.relay.isReadOnly) return Promise.resolve();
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

  changed(): void {
    this.relay.agenda.add(this.#reaction);
  }

  warn(event: string, message: string): void {
    this.relay.reporter.warn({ event, station: this.name }, `Station "${this.name}": ${message}`);
  }

  end(reason: RingstationError): void {
    if (this.endedBy) return;
    for (const group of this.groups.values()) group.end(reason);
    this.endedBy = reason;
    this.#tidyAlarm.cancel();
    this.#reviveAlarm.cancel();
    this.#retention.follow();
    this.#releaser?.end();
    this.outlets.end(reason);
    this.intake.drainAll();
    this.relay.conditions.check();
  }

  #groupOf(record: GroupRecord): ClusterGroup {
    if (!this.groups.has(record.name)) this.groups.set(record.name, new ClusterGroup(this, record));
    return this.groups.get(record.name)!;
  }

  #followPipeline(): void {
    const { record } = this;
    for (const own of record.groups) {
      const work = hopWorkIn(record, own.name);
      if (!work || this.#works.get(own.name) === JSON.stringify(work)) continue;
      this.#works.set(own.name, JSON.stringify(work));
      const group = this.#groupOf(own);
      if (group.hop) group.hop.setWork(work);
      else group.hop = new Hop(group, work);
    }
    if (record.has.includes('delayed') && record.state === 'ready') this.#releaser ??= new Releaser(this);
    if (this.#isUntidy) this.#tidyAlarm.ringWithin(TIDY_MS);
  }

  get #isUntidy(): boolean {
    const { isGated, pipeline } = this.record;
    const isInMemory = this.settings.storageType === 'memory';
    return (
      pipeline.functions.some(
        ({ from, until }) => until || (isInMemory && from.some((first) => first > 1)),
      ) ||
      (isGated && pipeline.functions.length === 0)
    );
  }

  async #tidy(): Promise<void> {
    await tidyFunctions(this.admin).catch((error: unknown) => {
      if (!this.endedBy)
        this.warn('functions', `Detached functions cannot be removed yet. ${messageOf(error)}`);
    });
    if (this.#isUntidy && !this.endedBy) this.#tidyAlarm.ringWithin(TIDY_MS);
  }

  #react(): void {
    if (this.endedBy) return;
    for (const group of this.groups.values()) if (!group.endedBy) group.react();
    this.#releaser?.tend();
    this.relay.conditions.check();
  }
}
