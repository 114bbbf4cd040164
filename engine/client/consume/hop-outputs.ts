import type { Extras, Payload } from '../../frame/extras.js';
import { FrameBuilder, ownBuilderFor } from '../../frame/frame-builder.js';
import type { Frame } from '../../frame/frame.js';
import type { HopOutput, HopResult } from '../../protocol/calls.js';

interface Gathering {
  readonly station: number;
  readonly partition: number;
  readonly builder: FrameBuilder;
  sources: number[];
}

const MAX_SPARE_BUILDERS = 64;
/** A builder's buffers have grown to fit, so the next lease takes them over. */
const spareBuilders: FrameBuilder[] = [];

/** Gathers the outputs of one lease into frames, each stamped with how far in the source it reaches. */
export class HopOutputs {
  sizeBytes = 0;
  readonly #stampSource: string;
  /** By station, and then by partition. Dead letters are partition 0. */
  readonly #gatherings = new Map<number, (Gathering | undefined)[]>();
  readonly #result: HopResult = { outputs: [], tallies: [] };
  #frame: Frame | undefined;
  #row = 0;

  constructor(stampSource: string) {
    this.#stampSource = stampSource;
  }

  /** Says which message the next outputs are made from. */
  moveTo(frame: Frame, row: number): void {
    this.#frame = frame;
    this.#row = row;
  }

  /** A note in `extras` makes the output a dead letter of that station. */
  add(station: number, partition: number, payload: Payload, extras: Extras): void {
    this.#builderFor(station, partition, extras.note !== '').add(payload, extras);
    this.sizeBytes += payload.length;
  }

  /** For an output that has its message's own payload, key and headers. */
  copy(station: number, partition: number, changes: Pick<Extras, 'trail' | 'schemaId'>): void {
    this.#builderFor(station, partition, false).addContentOf(this.#frame!, this.#row, changes);
    this.sizeBytes += this.#frame!.payloads.sizeAt(this.#row);
  }

  /** Counts the message as passed on, or skipped, by that step. */
  tally(stepIndex: number, skipped: boolean): void {
    (this.#result.tallies[stepIndex] ??= [0, 0])[skipped ? 1 : 0]++;
  }

  finish(): HopResult {
    for (const ofStation of this.#gatherings.values()) {
      for (const gathering of ofStation) {
        if (!gathering) continue;
        this.#seal(gathering);
        if (spareBuilders.length < MAX_SPARE_BUILDERS) spareBuilders.push(gathering.builder);
      }
    }
    return this.#result;
  }

  #builderFor(station: number, partition: number, isLetter: boolean): FrameBuilder {
    const source = this.#frame!.sequence + this.#row;
    let ofStation = this.#gatherings.get(station);
    if (!ofStation) this.#gatherings.set(station, (ofStation = []));
    const gathering = (ofStation[isLetter ? 0 : partition] ??= {
      station,
      partition,
      builder: spareBuilders.pop() ?? new FrameBuilder(),
      sources: [],
    });
    // A stamp covers whole messages, so a frame never ends between the outputs of one.
    if (gathering.builder.isFull && gathering.sources.at(-1) !== source) this.#seal(gathering);
    gathering.sources.push(source);
    return gathering.builder;
  }

  #seal(gathering: Gathering): void {
    const { station, partition, builder, sources } = gathering;
    const stamps = this.#stampSource
      ? [{ source: this.#stampSource, timeMs: 0, sequence: sources.at(-1)! + 1 }]
      : [];
    const output: HopOutput = {
      station,
      partition,
      frame: builder.finish(stamps, ownBuilderFor),
      sources: new Float64Array(sources),
    };
    this.#result.outputs.push(output);
    gathering.sources = [];
  }
}
