import { join } from 'node:path';
import type { StationSettings } from '../../backend/settings.js';
import { type Progress, SEQUENCE_LIMIT } from '../../group/progress.js';
import type { Shelf } from '../../log/journal.js';
import { Log } from '../../log/log.js';
import { MemoryVolume } from '../../log/memory-volume.js';
import type { Volume } from '../../log/volume.js';
import type { ServedStation } from '../../serving/authority.js';
import type { PipelineRecord } from '../../serving/hops/pipeline-record.js';
import { Intake, type Sender } from '../../serving/intake.js';
import { messageOf, type RingstationError } from '../../support/errors.js';
import { Groups } from '../groups/groups.js';
import { Pipeline } from '../hops/pipeline.js';
import { Admission } from './admission.js';
import { Arrival } from './arrival.js';
import { Capacity } from './capacity.js';
import { Committer } from './committer.js';
import { DeadLetterStore } from './dead-letter-store.js';
import { Deduplicator } from './deduplicator.js';
import { Dropping } from './dropping.js';
import { Housekeeping } from './housekeeping.js';
import { Partition } from './partition.js';
import { Retention } from './retention.js';
import type { Services } from './services.js';
import { Undertaker } from './undertaker.js';

export interface StationIdentity {
  readonly handle: number;
  /** Tells this station's saved state from that of an earlier one with its name. */
  readonly id: string;
  readonly name: string;
  readonly directory: string;
}

const KIB = 1024;
const SEGMENT_BYTES = { usual: 32 * KIB * KIB, small: 4 * KIB * KIB };

/** A station inside the writer: its parts, and what happens among them when one changes. */
export class StationStore implements StationIdentity, ServedStation {
  readonly #reaction = this.#react.bind(this);
  readonly #volume: Volume;
  /** What has failed and not succeeded since, by the kind of work. */
  readonly #faults = new Map<string, string>();
  readonly handle: number;
  readonly id: string;
  readonly name: string;
  readonly directory: string;
  readonly services: Services;
  readonly shelf: Shelf;
  settings: StationSettings;
  endedBy: RingstationError | undefined;
  /** Set if opening changed the journal in a way that must be saved before anything is appended. */
  mustSaveFirst = false;

  readonly committer = new Committer(this);
  readonly deduplicator = new Deduplicator(this);
  /** For the ids of messages that fail the schema, which must not keep out a corrected message. */
  readonly letterDeduplicator = new Deduplicator(this);
  readonly retention = new Retention(this);
  readonly admission = new Admission(this);
  readonly intake: Intake = new Intake(this);
  readonly undertaker = new Undertaker(this);
  readonly housekeeping = new Housekeeping(this);
  readonly logs: Log[] = [];
  readonly capacity = new Capacity(this);
  readonly dropping: Dropping;
  readonly partitions: Partition[];
  readonly letters: DeadLetterStore;
  readonly groups = new Groups(this);
  readonly pipeline: Pipeline;
  readonly schemaId = new Int32Array(new SharedArrayBuffer(4));

  /** Recovers what is stored. Nothing runs until `start`. */
  constructor(
    identity: StationIdentity,
    settings: StationSettings,
    pipeline: PipelineRecord,
    shelf: Shelf,
    services: Services,
  ) {
    this.handle = identity.handle;
    this.id = identity.id;
    this.name = identity.name;
    this.directory = identity.directory;
    this.settings = settings;
    this.shelf = shelf;
    this.services = services;
    this.#volume =
      settings.storageType === 'disk'
        ? services.disk
        : new MemoryVolume({ mayBeArchived: services.archiveDir !== undefined });
    this.pipeline = new Pipeline(this, pipeline);
    this.dropping = new Dropping(this);
    this.partitions = Array.from(
      { length: settings.partitionsNumber },
      (_, index) => new Partition(this, index + 1),
    );
    this.letters = new DeadLetterStore(this);
    this.groups.restore();
    for (const { log, inputs, delayed, number } of this.partitions) {
      for (const own of [log, inputs.log, delayed.log]) this.deduplicator.restoreFrom(own, number);
    }
    this.letterDeduplicator.restoreFrom(this.letters.log, 1);
  }

  /** What keeps it from storing or moving messages at the moment. */
  get error(): string | undefined {
    const journalError = this.settings.storageType === 'disk' ? this.services.journalError : undefined;
    return this.committer.failure?.message ?? this.#faults.values().next().value ?? journalError;
  }

  /** Whether some work has failed, and may succeed if it is tried again. */
  get hasFaults(): boolean {
    return this.#faults.size > 0 && !this.committer.failure;
  }

  /** Everything sent to it has been stored or refused. */
  get isSettled(): boolean {
    return this.committer.isIdle && this.intake.isEmpty && !this.admission.isHoldingFrames;
  }

  get hasHopWork(): boolean {
    const { committer, intake, pipeline } = this;
    // A commit may be all that stands between a message and a hop, in this station or in its dlsStation.
    return (
      !committer.isIdle ||
      !intake.isEmpty ||
      (committer.hasAppended && pipeline.hops.some((hop) => hop.canGoOn))
    );
  }

  /** The shared memory that its segments have ever needed at once. */
  get slabBytes(): number {
    return this.#volume instanceof MemoryVolume ? this.#volume.slabBytes : 0;
  }

  start(): void {
    this.housekeeping.followClock();
    for (const { delayed } of this.partitions) void delayed.start();
    this.letters.copyToDlsStation();
    if (this.logs.some((log) => log.end > 1)) this.housekeeping.soon();
    this.pipeline.react();
  }

  offer(sender: Sender, partition: number, frame: Buffer, ringPosition: number): void {
    this.admission.offer(new Arrival(sender, this.partitions[partition - 1]!, frame, ringPosition));
  }

  changed(): void {
    this.services.agenda.add(this.#reaction);
  }

  /** Runs before anything is read, so that retention and `dropOldest` are exact for readers. */
  enforceLimits(): void {
    this.retention.apply();
    if (this.settings.whenFull === 'dropOldest') this.attempt('dropOldest', () => this.dropping.dropOldest());
  }

  async purge(): Promise<void> {
    await new Promise((resolve) => this.committer.afterCommit(resolve));
    if (this.endedBy) throw this.endedBy;
    this.enforceLimits();
    for (const partition of this.partitions) partition.purge();
    for (const log of this.logs) this.housekeeping.seal(log);
    await this.housekeeping.reclaim();
    await this.shelf.save();
  }

  end(reason: RingstationError): void {
    this.endedBy = reason;
    this.admission.end(reason);
    this.intake.drainAll();
    this.undertaker.end();
    this.housekeeping.end();
    for (const { delayed } of this.partitions) delayed.end();
    for (const group of this.groups.all) group.end(reason);
    this.services.conditions.check();
  }

  openLog(name: string, size: keyof typeof SEGMENT_BYTES = 'usual'): Log {
    // A memory station frees a segment at a time, so its segments are small beside its cap.
    const memoryBytes =
      this.settings.maxMemoryBytes / this.settings.partitionsNumber / (size === 'usual' ? 16 : 256);
    const log = new Log({
      volume: this.#volume,
      directory: join(this.directory, name),
      segmentBytes: this.#volume.isDurable
        ? SEGMENT_BYTES[size]
        : 2 ** Math.floor(Math.log2(Math.min(Math.max(memoryBytes, 128 * KIB), SEGMENT_BYTES.small))),
      warn: (message) => this.warn(`recovery ${name}`, message),
      isLiveSource: (source) => this.services.isLiveSource(source),
    });
    this.logs.push(log);
    return log;
  }

  /** The stamps of copies outlive a log's damaged end, and would pass over new messages that reused its sequences. */
  skipCopied(log: Log, copiedEnd: number): void {
    const { end, options } = log;
    if (log.skipTo(copiedEnd))
      this.warn(
        'recovery',
        `${options.directory} has lost sequences ${end} to ${copiedEnd - 1}, and goes on after them.`,
      );
  }

  /** Progress past the end of its log would skip the next messages. */
  bringBack(progress: Progress, log: Log): void {
    if (!progress.unsettle(log.end, SEQUENCE_LIMIT)) return;
    this.mustSaveFirst = true;
    this.warn(
      'recovery',
      `A saved position was past the end of ${log.options.directory}, and is now at its end.`,
    );
  }

  /** Runs work that nobody is waiting for. A failure is reported, and gives undefined. */
  attempt<Result>(event: string, work: () => Result): Result | undefined {
    try {
      const result = work();
      this.clearFault(event);
      return result;
    } catch (error) {
      this.reportFault(event, messageOf(error));
      return undefined;
    }
  }

  /** Logs it, and shows it in the stats until it is cleared. */
  reportFault(event: string, message: string): void {
    this.#faults.set(event, message);
    this.warn(event, message);
  }

  clearFault(event: string): void {
    if (this.#faults.size > 0) this.#faults.delete(event);
  }

  warn(event: string, message: string): void {
    this.services.reporter.warn({ event, station: this.name }, `Station "${this.name}": ${message}`);
  }

  #react(): void {
    if (this.endedBy) return;
    this.enforceLimits();
    this.admission.retry();
    this.pipeline.react();
    for (const group of this.groups.all) group.dispatcher.dispatch();
    this.housekeeping.soon();
    this.services.conditions.check();
  }
}
