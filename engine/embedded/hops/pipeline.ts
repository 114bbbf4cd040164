import type { AttachedFunction, FunctionDefinition, SinkDefinition } from '../../backend/pipeline.js';
import type { LetterNote, StationStats } from '../../backend/records.js';
import { Progress } from '../../group/progress.js';
import { Hop, stampSourceOf } from '../../serving/hops/hop.js';
import {
  type AttachedSink,
  FUNCTIONS_GROUP,
  groupForResend,
  HOP_PREFIX,
  newSinkGroup,
  type PipelineRecord,
  stepStats,
  withFunction,
  withoutFunction,
  withSink,
} from '../../serving/hops/pipeline-record.js';
import { RESENT } from '../../serving/protocol.js';
import { notInStation } from '../../support/common-errors.js';
import { Group } from '../groups/group.js';
import type { Partition } from '../station/partition.js';
import type { StationStore } from '../station/station-store.js';

/** Attaches and detaches a station's steps. Each change is durable before it takes effect. */
export class Pipeline {
  record: PipelineRecord;
  /** The hop from the inputs into the station, once there has been a use for it. */
  entry: Hop<Group> | undefined;
  readonly #station: StationStore;
  readonly #sinks = new Map<string, Hop<Group>>();

  constructor(station: StationStore, record: PipelineRecord) {
    this.#station = station;
    this.record = record;
  }

  get hops(): Hop<Group>[] {
    return this.entry ? [this.entry, ...this.#sinks.values()] : [...this.#sinks.values()];
  }

  get hasFunctions(): boolean {
    return this.record.functions.some(({ until }) => !until);
  }

  /** Call before any group is restored. */
  skipCopied(): void {
    const station = this.#station;
    for (const { number, log, inputs } of station.partitions) {
      const savedEnd = (group: string): number =>
        new Progress(station.shelf, `group/${group}/${number}`).floor;
      for (const { group } of this.record.sinks) station.skipCopied(log, savedEnd(group));
      const outputEnd = log.stampedEnd(stampSourceOf(station, FUNCTIONS_GROUP, number));
      station.skipCopied(inputs.log, Math.max(outputEnd, savedEnd(FUNCTIONS_GROUP)));
    }
  }

  restore(savedGroups: ReadonlySet<string>): void {
    const { partitions } = this.#station;
    for (const sink of this.record.sinks) this.#openSink(sink, savedGroups.has(sink.group));
    if (
      savedGroups.has(FUNCTIONS_GROUP) ||
      this.record.functions.length > 0 ||
      partitions.some(({ inputs }) => inputs.log.end > 1)
    ) {
      const entry = this.#openEntry(savedGroups.has(FUNCTIONS_GROUP));
      for (const partition of partitions) this.#settleStored(entry, partition);
    }
    for (const name of savedGroups) {
      if (name.startsWith(HOP_PREFIX) && !this.hops.some(({ group }) => group.name === name))
        new Group(this.#station, name, undefined).discard();
    }
  }

  groupFor(note: LetterNote): Group | undefined {
    const name = groupForResend(this.record, note);
    return name === FUNCTIONS_GROUP
      ? (this.entry ?? this.#openEntry(false)).group
      : this.#station.groups.get(name ?? '');
  }

  attachFunction(definition: FunctionDefinition): void {
    this.#setFunctions(withFunction(this.#station.name, this.record, definition, this.#inputEnds()));
  }

  /** The function still gets the inputs that are waiting, unless the chain cannot load. */
  detachFunction(name: string): void {
    this.#setFunctions(
      withoutFunction(
        this.#station.name,
        this.record,
        name,
        this.entry?.error ? undefined : this.#inputEnds(),
      ),
    );
  }

  /** The same name changes the sink's route, and keeps its position. */
  async attachSink(definition: SinkDefinition, fromBeginning: boolean): Promise<void> {
    const station = this.#station;
    const sequencer = this.#sinks.get(definition.name)?.sequencer;
    // All that took the old route is saved as settled first, or a crash would send it down the new one as well.
    if (sequencer) sequencer.holdCount++;
    try {
      await station.services.conditions.until(() => !sequencer?.committingCount || !!station.endedBy);
      await station.shelf.save();
      if (station.endedBy) throw station.endedBy;
      this.#setSink(definition, fromBeginning);
    } finally {
      if (sequencer) sequencer.holdCount--;
      station.changed();
    }
  }

  detachSink(name: string): void {
    const hop = this.#sinks.get(name);
    if (!hop) throw notInStation(this.#station.name, 'sink', name);
    this.#save({ ...this.record, sinks: this.record.sinks.filter((sink) => sink.name !== name) });
    this.#sinks.delete(name);
    this.#station.groups.remove(hop.group);
  }

  react(): void {
    for (const { sequencer } of this.hops) sequencer.advance();
    this.callPool();
    if (this.record.functions.some(this.#isDrained))
      this.#station.attempt('functions', () => this.#setFunctions(this.record.functions));
  }

  callPool(): void {
    for (const hop of this.hops) hop.callPool();
  }

  stats(): Pick<StationStats, 'functions' | 'sinks'> {
    return stepStats(this.record, (name) => {
      const hop = this.hops.find(({ group }) => group.name === name)!;
      return { hop, lag: hop.group.stats().lag };
    });
  }

  readonly #isDrained = ({ until }: AttachedFunction): boolean =>
    until?.every((end, index) => this.entry!.group.laneOf(index + 1).progress.floor >= end) ?? false;

  /** A function that ran again on an input whose output is stored might fail this time, and give it two outcomes. */
  #settleStored(entry: Hop<Group>, { number, log }: Partition): void {
    const { group } = entry;
    const round = group.round!;
    const { letters } = this.#station;
    group.laneOf(number).forget(1, log.stampedEnd(entry.stampSource(number)));
    const resent = group.laneOf(RESENT);
    const end = log.stampedEnd(entry.stampSource(RESENT), round.id);
    for (const range of round.letters.within(1, end)) {
      for (const [from, to] of resent.progress.settled.gaps(...range))
        for (let id = from; id < to; id++) if (letters.partitionOf(id) === number) resent.forget(id, id + 1);
    }
  }

  #setSink(definition: SinkDefinition, fromBeginning: boolean): void {
    const from = this.#station.partitions.map(({ log }) => (fromBeginning ? 1 : log.confirmedEnd));
    const sinks = withSink(this.record, { ...definition, group: newSinkGroup(), from });
    if (JSON.stringify(sinks) === JSON.stringify(this.record.sinks)) return;
    this.#save({ ...this.record, sinks });
    const sink = sinks.find(({ name }) => name === definition.name)!;
    if (this.#sinks.has(sink.name)) this.#sinks.get(sink.name)!.setWork({ sink });
    else this.#openSink(sink, false);
  }

  #setFunctions(all: AttachedFunction[]): void {
    const functions = all.filter((step) => !this.#isDrained(step));
    this.#save({ ...this.record, functions });
    if (this.entry) this.entry.setWork({ functions });
    else this.#openEntry(false);
  }

  #save(record: PipelineRecord): void {
    const station = this.#station;
    // New messages may now go to another log, whose stamps must not become durable ahead of these.
    station.committer.syncNow();
    station.services.saveStation(station, record);
    this.record = record;
    station.changed();
  }

  #inputEnds(): number[] {
    return this.#station.partitions.map(({ inputs }) => inputs.log.end);
  }

  #openEntry(isSaved: boolean): Hop<Group> {
    const group = new Group(
      this.#station,
      FUNCTIONS_GROUP,
      isSaved ? undefined : () => ({ sequence: 1 }),
      'inputs',
    );
    return (this.entry = new Hop(group, { functions: this.record.functions }));
  }

  #openSink(sink: AttachedSink, isSaved: boolean): void {
    const group = new Group(
      this.#station,
      sink.group,
      isSaved ? undefined : (partition) => ({ sequence: sink.from[partition - 1]! }),
    );
    this.#station.groups.set(group.name, group);
    this.#sinks.set(sink.name, new Hop(group, { sink }));
  }
}
