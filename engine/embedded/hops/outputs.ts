import type { HopOutput } from '../protocol.js';
import { asBuffer } from '../../support/bytes.js';
import { firstIndexWhere } from '../../support/collections.js';
import { ignore } from '../../support/deferred.js';
import { Arrival, type Sender } from '../station/arrival.js';
import type { StationStore } from '../station/station-store.js';
import { storeRows } from '../station/store-rows.js';
import { NOT_IN_RING } from '../../log/span.js';

/** A hop learns the outcome from the commit, not from receipts. */
const NO_RECEIPTS: Sender = { ignoresCaps: false, stored: ignore, sifted: ignore, refused: ignore };

/** One frame that a hop has made, on its way into its destination. */
export class PendingOutput {
  readonly #output: HopOutput;
  /** The rows before this are in the destination, or were dropped there. */
  #nextRow = 0;

  constructor(output: HopOutput) {
    this.#output = output;
  }

  get stationName(): string {
    return this.#output.stationName;
  }

  get sizeBytes(): number {
    return this.#output.frame.length;
  }

  /**
   * Appends as many rows as there is room for, and returns whether that was all. `source` is undefined for a
   * station's own function output, which has passed the station's caps already.
   */
  appendTo(destination: StationStore, source: StationStore | undefined): boolean {
    const { frame, sources, partition: number } = this.#output;
    const partition = destination.partitions[(number - 1) % destination.partitions.length]!;
    const arrival = new Arrival(NO_RECEIPTS, partition, asBuffer(frame), NOT_IN_RING, {
      origin: source?.handle ?? 0,
      sources,
      isFunctionOutput: !source,
    });
    const [stamp] = arrival.frame.stamps;
    // What a stamp covers was stored before a crash, and is being replayed.
    const logs = arrival.isLetter ? [destination.letters.log] : [partition.log, partition.inputs.log];
    const coveredEnd = stamp
      ? Math.max(...logs.map((log) => log.stamps.get(stamp.source)?.sequence ?? 0))
      : 0;
    arrival.nextRow = Math.max(
      this.#nextRow,
      firstIndexWhere(sources.length, (row) => sources[row]! >= coveredEnd),
    );
    try {
      if (source) return destination.admission.admit(arrival);
      if (arrival.nextRow < arrival.count) storeRows(destination, arrival, arrival.count);
      return true;
    } finally {
      this.#nextRow = arrival.nextRow;
    }
  }
}
