import { FrameBuilder, ownBuilderFor } from '../../frame/frame-builder.js';
import { Frame } from '../../frame/frame.js';
import { NOT_IN_RING } from '../../log/span.js';
import { Piece, type PieceContents } from '../../serving/hops/piece.js';
import type { Sender } from '../../serving/intake.js';
import { type HopOutput, RESENT } from '../../serving/protocol.js';
import { asBuffer, free } from '../../support/bytes.js';
import { firstIndexWhere } from '../../support/collections.js';
import { ignore } from '../../support/deferred.js';
import type { RingstationError } from '../../support/errors.js';
import { Arrival } from '../station/arrival.js';
import type { Committed } from '../station/committer.js';
import type { StationStore } from '../station/station-store.js';
import { storeRows } from '../station/store-rows.js';

/** A hop learns the outcome from the commit, not from receipts. */
const NO_RECEIPTS: Sender = { ignoresCaps: false, stored: ignore, sifted: ignore, refused: ignore };

/** Like all letters, resent ones ignore caps. */
const RESENDER: Sender = { ...NO_RECEIPTS, ignoresCaps: true };

/** The same frame, with the round of its resent letters as the time of its stamps. */
function inRound(bytes: Uint8Array, round: number): Buffer {
  const frame = new Frame(asBuffer(bytes));
  const builder = new FrameBuilder();
  for (let row = 0; row < frame.count; row++) builder.addCopyOf(frame, row);
  return builder.finish(
    frame.stamps.map((stamp) => ({ ...stamp, timeMs: round })),
    ownBuilderFor,
  );
}

/** A piece whose outputs go into logs. */
export class LogPiece extends Piece {
  readonly #source: StationStore;
  readonly #memory: ArrayBuffer[];
  readonly #destinations = new Set<StationStore>();
  /** In the first output: the rows before this are in the destination, or were dropped there. */
  #nextRow = 0;

  /** `round` is that of resent letters, or 0. */
  constructor(source: StationStore, round: number, contents: PieceContents) {
    super(
      round
        ? {
            ...contents,
            outputs: contents.outputs.map((output) => ({ ...output, frame: inRound(output.frame, round) })),
          }
        : contents,
    );
    this.#source = source;
    this.#memory = this.outputs.map(({ frame }) => frame.buffer as ArrayBuffer);
  }

  append(isSink: boolean): boolean {
    const source = this.#source;
    if (!isSink && !source.capacity.hasRoomForFunctionOutput()) return false;
    for (let output; (output = this.outputs[0]); this.outputs.shift(), this.#nextRow = 0) {
      const destination = source.services.stationWithHandle(output.station)!;
      this.#destinations.add(destination);
      if (this.#appendOutput(output, destination, isSink ? source : undefined)) continue;
      destination.admission.holdUp(source);
      return false;
    }
    free(this.#memory);
    return true;
  }

  afterCommit(callback: Committed): void {
    let unconfirmed = this.#destinations.size;
    let failure: RingstationError | undefined;
    if (unconfirmed === 0) return callback(undefined);
    for (const { committer } of this.#destinations) {
      committer.afterCommit((error) => {
        if (error?.code !== 'STATION_DESTROYED') failure ??= error;
        if (--unconfirmed === 0) callback(failure);
      });
    }
  }

  /** Without a `sinkSource`, it is a station's own function output, which passed the caps as input. */
  #appendOutput(
    { frame, sources, partition: number }: HopOutput,
    destination: StationStore,
    sinkSource: StationStore | undefined,
  ): boolean {
    const partition = destination.partitions[number - 1]!;
    const passage = { origin: sinkSource?.handle ?? 0, sources, isFunctionOutput: !sinkSource };
    const arrival = new Arrival(
      this.partition === RESENT ? RESENDER : NO_RECEIPTS,
      partition,
      asBuffer(frame),
      NOT_IN_RING,
      passage,
    );
    // What a stamp covers was stored before, and is being replayed.
    const { source, timeMs } = arrival.frame.stamps[0]!;
    const logs = arrival.isLetter ? [destination.letters.log] : [partition.log, partition.inputs.log];
    const coveredEnd = Math.max(...logs.map((log) => log.stampedEnd(source, timeMs)));
    arrival.nextRow = Math.max(
      this.#nextRow,
      firstIndexWhere(sources.length, (row) => sources[row]! >= coveredEnd),
    );
    try {
      if (sinkSource) return destination.admission.admit(arrival);
      if (arrival.nextRow < arrival.count) storeRows(destination, arrival, arrival.count);
      return true;
    } finally {
      this.#nextRow = arrival.nextRow;
    }
  }
}
