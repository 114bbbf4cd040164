import type { ServedStation } from '../../../broker/connections.js';
import { HOP_PREFIX } from '../../../broker/hops/pipeline-record.js';
import { Intake } from '../../../broker/intake/intake.js';
import type { StationRecord } from '../../../broker/station-record.js';
import type { StationServices } from '../../../broker/station-services.js';
import type { Journal, JournalSection } from '../../../log/journal.js';
import { MemoryVolume } from '../../../log/memory-volume.js';
import { NO_RESERVE } from '../../../log/reserve.js';
import type { Volume } from '../../../log/volume.js';
import type { RingstationError } from '../../../support/errors.js';
import { Admission } from '../appending/admission.js';
import { Committer } from '../appending/committer.js';
import { Deduplicator } from '../appending/deduplicator.js';
import { IncomingFrame } from '../appending/incoming-frame.js';
import type { Syncer } from '../appending/syncer.js';
import { GroupAdmin } from '../groups/group-admin.js';
import { Groups } from '../groups/groups.js';
import { LocalGroup } from '../groups/local-group.js';
import { Pipeline } from '../hops/pipeline.js';
import { DeadLetterStore } from '../letters/dead-letter-store.js';
import { DeadLetterWriter } from '../letters/dead-letter-writer.js';
import { Capacity } from '../limits/capacity.js';
import type { Compressor } from '../limits/compressor.js';
import { Dropping } from '../limits/dropping.js';
import { Housekeeping } from '../limits/housekeeping.js';
import { Retention } from '../limits/retention.js';
import { Partition } from '../partitions/partition.js';
import { LocalState } from './local-state.js';
import { StationLogs } from './station-logs.js';

/** What the stations of one directory share. */
export interface LocalServices extends StationServices {
  readonly disk: Volume;
  readonly archiveDir: string | undefined;
  readonly reserve: typeof NO_RESERVE;
  readonly syncer: Syncer;
  readonly compressor: Compressor;
  readonly fullAdmissions: Set<Admission>;
  /** Sends the receipts now, so that their producers work while the writer turns to the consumers. */
  sendReceipts(): void;
}

/** What a station asks of the directory that it is in. */
export interface StationHome {
  /** Its `error` says why the groups' progress cannot be saved at the moment. */
  readonly journal: Pick<Journal, 'error'> | undefined;
  withHandle(handle: number): LocalStation | undefined;
  /** Creates a missing station with the broker's defaults. */
  findOrCreate(name: string): LocalStation;
  /** Whether the source of a stamp may copy again. */
  isLiveSource(source: string): boolean;
  save(name: string, record: StationRecord): void;
}

interface StationPlace {
  handle: number;
  name: string;
  directory: string;
  journal: JournalSection;
}

/** A station in a directory or in memory. It puts its parts together, and says what follows when one changes. */
export class LocalStation implements ServedStation {
  readonly #services: LocalServices;
  readonly #home: StationHome;
  readonly state: LocalState;
  readonly logs: StationLogs;
  readonly groups = new Groups();
  readonly partitions: Partition[];
  readonly committer: Committer;
  readonly deduplicator: Deduplicator;
  /** For the ids of messages that fail the schema, which must not keep out a corrected message. */
  readonly letterDeduplicator: Deduplicator;
  readonly letters: DeadLetterStore;
  readonly letterWriter: DeadLetterWriter;
  readonly retention: Retention;
  readonly dropping: Dropping;
  readonly housekeeping: Housekeeping;
  readonly intake: Intake;
  readonly admission: Admission;
  readonly groupAdmin: GroupAdmin;
  readonly pipeline: Pipeline;

  /** Recovers what is stored. Nothing runs until `start`. */
  constructor(
    { handle, name, directory, journal }: StationPlace,
    { id, settings, pipeline }: StationRecord,
    services: LocalServices,
    home: StationHome,
  ) {
    const { agenda, reporter, isolation, disk, archiveDir, reserve, syncer, compressor, fullAdmissions } =
      services;
    const { groups } = this;
    this.#services = services;
    this.#home = home;
    const state = (this.state = new LocalState(journal, { handle, id, name, settings }, services, () =>
      this.#react(),
    ));
    const logs = (this.logs = new StationLogs(state, {
      volume:
        settings.storageType === 'disk'
          ? disk
          : new MemoryVolume({ mayBeArchived: archiveDir !== undefined }),
      directory,
      isLiveSource: (source) => home.isLiveSource(source),
    }));
    const afterRound = (hasSucceeded: boolean): void => {
      // Ahead of the receipts, so that a program which ends with this produce stays for its functions and sinks.
      if (hasSucceeded) this.pipeline.callPool();
      services.sendReceipts();
    };
    const committer = (this.committer = new Committer(state, { logs: logs.all, agenda, syncer, afterRound }));
    const partitions = (this.partitions = Array.from(
      { length: settings.partitionsNumber },
      (_, index) => new Partition(state, { logs, groups, committer, disk, archiveDir }, index + 1),
    ));
    const letters = (this.letters = new DeadLetterStore(state, {
      logs,
      groups,
      stationNamed: (other) => home.findOrCreate(other),
    }));
    const letterWriter = (this.letterWriter = new DeadLetterWriter(state, { letters, committer, agenda }));
    this.deduplicator = new Deduplicator(state);
    this.letterDeduplicator = new Deduplicator(state);
    const rowStore = {
      committer,
      letters,
      deduplicator: this.deduplicator,
      letterDeduplicator: this.letterDeduplicator,
    };

    const retention = (this.retention = new Retention(state, { partitions, groups }));
    const capacity = new Capacity(state, {
      partitions,
      groups,
      reclaimMemory: () => this.housekeeping.reclaimMemory(),
    });
    const dropping = (this.dropping = new Dropping(state, { partitions, groups, capacity }));
    const intake = (this.intake = new Intake(state, (sender, partition, frame, ringPosition) =>
      this.admission.offer(new IncomingFrame(sender, partitions[partition - 1]!, frame, ringPosition)),
    ));
    const admissionOf = (other: number): Admission | undefined => home.withHandle(other)?.admission;
    this.admission = new Admission(state, {
      ...rowStore,
      intake,
      capacity,
      retention,
      dropping,
      reporter,
      fullAdmissions,
      admissionOf,
    });
    this.housekeeping = new Housekeeping(state, {
      ...rowStore,
      logs: logs.all,
      partitions,
      groups,
      retention,
      reserve,
      compressor,
      madeRoom: this.admission.retry,
    });

    const groupAdmin = (this.groupAdmin = new GroupAdmin(state, {
      logs,
      partitions,
      groups,
      letters,
      letterWriter,
      retention,
      isolation,
    }));
    this.pipeline = new Pipeline(
      state,
      {
        logs,
        partitions,
        groups,
        groupAdmin,
        letters,
        committer,
        capacity,
        shared: services,
        destinationOf: (other) => home.withHandle(other),
        save: (record) => home.save(name, { id, settings: state.settings, pipeline: record }),
      },
      pipeline,
    );
    this.#recover();
  }

  /** What keeps it from storing or moving messages at the moment. */
  get error(): string | undefined {
    const journalError = this.state.settings.storageType === 'disk' ? this.#home.journal?.error : undefined;
    return this.committer.failure?.message ?? this.state.oldestFault ?? journalError;
  }

  /** Everything sent to it has been stored or refused. */
  get isSettled(): boolean {
    return this.committer.isIdle && this.intake.isEmpty && !this.admission.isHoldingFrames;
  }

  /** Whether a function or sink can still get on with what this broker has accepted. */
  get hasHopWork(): boolean {
    const { committer, intake, pipeline } = this;
    // A commit may be all that stands between a message and a hop, in this station or in its dlsStation.
    return (
      !committer.isIdle ||
      !intake.isEmpty ||
      (committer.hasAppended && pipeline.hops.some((hop) => hop.canGoOn))
    );
  }

  start(): void {
    this.housekeeping.followClock();
    for (const { delayed } of this.partitions) void delayed.start();
    this.letters.copyToDlsStation();
    if (this.logs.all.some((log) => log.end > 1)) this.housekeeping.soon();
    this.pipeline.react();
  }

  /** Runs before anything is read, so that retention and `dropOldest` are exact for readers. */
  enforceLimits(): void {
    this.retention.apply();
    if (this.state.settings.whenFull === 'dropOldest')
      this.state.attempt('dropOldest', () => this.dropping.dropOldest());
  }

  async purge(): Promise<void> {
    await new Promise((resolve) => this.committer.afterCommit(resolve));
    if (this.state.endedBy) throw this.state.endedBy;
    this.enforceLimits();
    for (const partition of this.partitions) partition.purge();
    for (const log of this.logs.all) this.housekeeping.seal(log);
    await this.housekeeping.reclaim();
    await this.state.journal.save();
  }

  end(reason: RingstationError): void {
    this.state.endedBy = reason;
    this.admission.end(reason);
    this.intake.drainAll();
    this.letterWriter.end();
    this.housekeeping.end();
    for (const { delayed } of this.partitions) delayed.end();
    for (const group of this.groups.all) group.end(reason);
    this.#services.conditions.check();
  }

  #recover(): void {
    const names = LocalGroup.savedNames(this.state.journal);
    this.pipeline.skipCopied();
    for (const name of names)
      if (!name.startsWith(HOP_PREFIX)) this.groups.set(name, this.groupAdmin.open(name, undefined));
    this.pipeline.restore(names);
    this.state.attempt('recovery', () => this.letters.settleUnapplied());
    for (const { log, inputs, delayed, number } of this.partitions)
      for (const own of [log, inputs.log, delayed.log]) this.deduplicator.restoreFrom(own, number);
    this.letterDeduplicator.restoreFrom(this.letters.log, 1);
  }

  #react(): void {
    if (this.state.endedBy) return;
    this.enforceLimits();
    this.admission.retry();
    this.pipeline.react();
    for (const group of this.groups.all) group.dispatcher.dispatch();
    this.housekeeping.soon();
    this.#services.conditions.check();
  }
}
