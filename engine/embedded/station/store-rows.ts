import { FrameBuilder } from '../../frame/frame-builder.js';
import type { Arrival } from './arrival.js';
import type { StationStore } from './station-store.js';

const builder = new FrameBuilder();

/**
 * Appends the arrival's next rows, up to `toRow`, without their duplicates. It may stop early, and moves
 * `nextRow` as far as it got. The sender hears once they are confirmed, and so are the duplicates' originals.
 */
export function storeRows(station: StationStore, arrival: Arrival, toRow: number): void {
  const { sender, ticket, partition, nextRow: fromRow } = arrival;
  const log = arrival.isLetter
    ? station.letters.log
    : arrival.hop?.isFunctionOutput
      ? partition.log
      : partition.entryLog;
  const sequence = arrival.isDelayed || arrival.isLetter ? 0 : log.end;
  const append = (frame: Buffer, ringPosition?: number): unknown =>
    arrival.isDelayed ? partition.delayed.append(frame) : station.committer.append(log, frame, ringPosition);
  const deduplicator = arrival.isLetter ? station.letterDeduplicator : station.deduplicator;
  const isWhole = fromRow === 0 && toRow === arrival.count;
  const sifting =
    isWhole && !arrival.hasIds
      ? undefined
      : deduplicator.sift(arrival.frame, fromRow, toRow, partition.number, sequence);
  const endRow = sifting ? fromRow + sifting.sequences.length : toRow;
  if (endRow === fromRow) return arrival.refuseUpTo(fromRow + 1, deduplicator.fullError);
  const newCount = sifting?.newRows.length ?? arrival.count;

  try {
    if (newCount === arrival.count) append(arrival.bytes, arrival.ringPosition);
    else if (newCount > 0) {
      for (const row of sifting!.newRows) builder.addCopyOf(arrival.frame, row);
      append(
        builder.finish(
          arrival.frame.stamps.map((stamp) => ({
            ...stamp,
            sequence: arrival.hop!.sources[endRow - 1]! + 1,
          })),
        ),
      );
    }
  } catch (error) {
    sifting?.undo();
    throw error;
  }

  arrival.nextRow = endRow;
  const duplicates = newCount < endRow - fromRow ? sifting : undefined;
  station.committer.afterCommit((error) => {
    if (!error && arrival.isLetter && newCount > 0) station.letters.noteSchemaFailures(newCount);
    if (error) sender.refused(ticket, fromRow, endRow, error);
    else if (duplicates) sender.sifted(ticket, fromRow, duplicates.sequences, duplicates.duplicateIn);
    else sender.stored(ticket, fromRow, endRow, sequence);
  });
}
