import type { Transfer } from '../../backend/pipeline.js';
import type { Extras, Payload } from '../../backend/records.js';
import { FrameBuilder, ownBuilderFor } from '../../frame/frame-builder.js';
import type { HopOutput, HopResult } from '../protocol.js';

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
export class FrameTransfer implements Transfer {
  /** The sequence of the message that outputs are being added for. */
  source = 0;
  sizeBytes = 0;
  readonly #stampSource: string;
  /** By station, and then by partition. Dead letters are partition 0. */
  readonly #gatherings = new Map<number, (Gathering | undefined)[]>();
  readonly #result: HopResult = { outputs: [], tallies: [] };

  constructor(stampSource: string) {
    this.#stampSource = stampSource;
  }

  add(station: number, partition: number, payload: Payload, extras: Extras): void {
    let ofStation = this.#gatherings.get(station);
    if (!ofStation) this.#gatherings.set(station, (ofStation = []));
    const gathering = (ofStation[extras.note === '' ? partition : 0] ??= {
      station,
      partition,
      builder: spareBuilders.pop() ?? new FrameBuilder(),
      sources: [],
    });
    // A stamp covers whole messages, so a frame never ends between the outputs of one.
    if (gathering.builder.isFull && gathering.sources.at(-1) !== this.source) this.#seal(gathering);
    gathering.builder.add(payload, extras);
    gathering.sources.push(this.source);
    this.sizeBytes += payload.length;
  }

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
