import { randomBytes } from 'node:crypto';
import type { AttachedFunction, FunctionDefinition, SinkDefinition } from '../../backend/pipeline.js';
import type { LetterNote, SinkStats, StepStats } from '../../backend/records.js';
import { Progress } from '../../group/progress.js';
import { RingstationError } from '../../support/errors.js';
import { Group } from '../dispatch/group.js';
import { RESENT } from '../protocol.js';
import type { Partition } from '../station/partition.js';
import type { StationStore } from '../station/station-store.js';
import { Hop, stampSourceOf } from './hop.js';
import { stampedEnd } from './piece.js';

interface AttachedSink extends SinkDefinition {
  /** The name of its group. A sink that is detached and attached again starts afresh under another. */
  group: string;
  /** Where it started, by partition. */
  from: number[];
}

/** A station's functions and sinks, as its file keeps them. */
export interface PipelineRecord {
  functions: AttachedFunction[];
  sinks: AttachedSink[];
}

/** No consumer group's name starts with "~". */
export const HOP_PREFIX = '~';
export const FUNCTIONS_GROUP = `${HOP_PREFIX}functions`;
export const NO_PIPELINE: PipelineRecord = { functions: [], sinks: [] };

const MAX_FUNCTIONS = 30;

/** The record for a station whose sequences start again at 1. */
export function startedAfresh({ functions, sinks }: PipelineRecord): PipelineRecord {
  const fromStart = <Step extends { from: number[] }>(step: Step): Step => ({
    ...step,
    from: step.from.map(() => 1),
  });
  return { functions: functions.filter(({ until }) => !until).map(fromStart), sinks: sinks.map(fromStart) };
}

/** Attaches and detaches a station's steps. Each change is durable before it takes effect. */
export class Pipeline {
  record: PipelineRecord;
  /** The hop from the inputs into the station, once there has been a use for it. */
  entry: Hop | undefined;
  readonly #station: StationStore;
  readonly #sinks = new Map<string, Hop>();

  constructor(station: StationStore, record: PipelineRecord) {
    this.#station = station;
    this.record = record;
  }

  get hops(): Hop[] {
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
      const outputEnd = stampedEnd(log, stampSourceOf(station, FUNCTIONS_GROUP, number), 0);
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

  /** The group that a resent dead letter goes to. A schema failure has no step, and goes in by the entry. */
  groupFor({ step, group, kind }: LetterNote): Group | undefined {
    if (kind === 'routing') return this.#sinks.get(group)?.group;
    if (step !== '' && step !== FUNCTIONS_GROUP) return this.#station.groups.get(step);
    return (this.entry ?? this.#openEntry(false)).group;
  }

  /** The same name replaces the function, also for the inputs that are waiting. */
  attachFunction(definition: FunctionDefinition): void {
    const { functions } = this.record;
    const replaced = functions.find(({ name, until }) => name === definition.name && !until);
    if (!replaced && functions.length >= MAX_FUNCTIONS) {
      throw new RingstationError(
        'INVALID_OPTION',
        `Station "${this.#station.name}" has ${MAX_FUNCTIONS} functions, which is the limit.`,
      );
    }
    const attached = { ...definition, from: replaced?.from ?? this.#inputEnds(), until: undefined };
    this.#setFunctions(
      replaced ? functions.with(functions.indexOf(replaced), attached) : [...functions, attached],
    );
  }

  /** The function still gets the inputs that are waiting, unless the chain cannot load. */
  detachFunction(name: string): void {
    const { functions } = this.record;
    if (!functions.some((step) => step.name === name)) throw this.#notFound('function', name);
    const until = this.#inputEnds();
    const kept = functions.filter((step) => step.name !== name || !this.entry?.error);
    this.#setFunctions(
      kept.map((step) => (step.name === name ? { ...step, until: step.until ?? until } : step)),
    );
  }

  /** The same name changes the sink's route, and keeps its position. */
  attachSink(definition: SinkDefinition, fromBeginning: boolean): void {
    const { sinks } = this.record;
    const replaced = sinks.find(({ name }) => name === definition.name);
    if (
      replaced &&
      replaced.headerName === definition.headerName &&
      replaced.toStation === definition.toStation
    )
      return;
    const group = replaced?.group ?? `${HOP_PREFIX}sink.${randomBytes(4).toString('hex')}`;
    const from =
      replaced?.from ?? this.#station.partitions.map(({ log }) => (fromBeginning ? 1 : log.confirmedEnd));
    const sink = { ...definition, group, from };
    this.#save({
      ...this.record,
      sinks: replaced ? sinks.with(sinks.indexOf(replaced), sink) : [...sinks, sink],
    });
    if (replaced) this.#sinks.get(sink.name)!.setWork({ sink });
    else this.#openSink(sink, false);
  }

  detachSink(name: string): void {
    const hop = this.#sinks.get(name);
    if (!hop) throw this.#notFound('sink', name);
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

  stats(): { functions: StepStats[]; sinks: SinkStats[] } {
    return {
      functions: this.record.functions
        .filter(({ until }) => !until)
        .map(({ name }) => this.entry!.statsOf(name)),
      sinks: this.record.sinks.map(({ name, toStation, headerName }) => {
        const hop = this.#sinks.get(name)!;
        return { ...hop.statsOf(name), toStation, headerName, destinations: hop.destinations };
      }),
    };
  }

  readonly #isDrained = ({ until }: AttachedFunction): boolean =>
    until?.every((end, index) => this.entry!.group.laneOf(index + 1).progress.floor >= end) ?? false;

  /** A function that ran again on an input whose output is stored might fail this time, and give it two outcomes. */
  #settleStored(entry: Hop, { number, log }: Partition): void {
    const { group, sequencer } = entry;
    const { letters } = this.#station;
    group.laneOf(number).forget(1, stampedEnd(log, entry.stampSource(number), 0));
    const resent = group.laneOf(RESENT);
    const end = stampedEnd(log, entry.stampSource(RESENT), sequencer.round.id);
    for (const range of sequencer.round.letters.within(1, end)) {
      for (const [from, to] of resent.progress.settled.gaps(...range))
        for (let id = from; id < to; id++) if (letters.partitionOf(id) === number) resent.forget(id, id + 1);
    }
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

  #openEntry(isSaved: boolean): Hop {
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

  #notFound(kind: string, name: string): RingstationError {
    return new RingstationError('NOT_FOUND', `Station "${this.#station.name}" has no ${kind} "${name}".`);
  }
}
