import { FrameBuilder } from '../../../frame/frame-builder.js';
import { toWire } from '../../../support/errors.js';
import type { DeadLetterStore } from '../letters/dead-letter-store.js';
import type { Committer } from './committer.js';
import type { Deduplicator } from './deduplicator.js';
import type { IncomingFrame } from './incoming-frame.js';

/** What it takes to append a producer's rows. */
export interface RowStore {
  readonly committer: Committer;
  readonly letters: DeadLetterStore;
  readonly deduplicator: Deduplicator;
  readonly letterDeduplicator: Deduplicator;
}

const builder = new FrameBuilder();

/**
 * Appends the frame's next rows, up to `toRow`, without their duplicates. It may stop early, and moves
 * `nextRow` as far as it got. The sender hears once they are confirmed, and so are the duplicates' originals.
 */
export function storeRows(station: RowStore, incoming: IncomingFrame, toRow: number): void {
  const { sender, ticket, partition, nextRow: fromRow } = incoming;
  const log = incoming.isLetter
    ? station.letters.log
    : incoming.hop?.isFunctionOutput
      ? partition.log
      : partition.entryLog;
  const sequence = incoming.isDelayed || incoming.isLetter ? 0 : log.end;
  const append = (frame: Buffer, ringPosition?: number): unknown =>
    incoming.isDelayed ? partition.delayed.append(frame) : station.committer.append(log, frame, ringPosition);
  const deduplicator = incoming.isLetter ? station.letterDeduplicator : station.deduplicator;
  const isWhole = fromRow === 0 && toRow === incoming.count;
  const sifting =
    isWhole && !incoming.hasIds
      ? undefined
      : deduplicator.sift(incoming.frame, fromRow, toRow, partition.number, sequence);
  const endRow = sifting ? fromRow + sifting.sequences.length : toRow;
  if (endRow === fromRow) return incoming.refuse(deduplicator.fullError, fromRow + 1);
  const newCount = sifting?.newRows.length ?? incoming.count;

  try {
    if (newCount === incoming.count) append(incoming.bytes, incoming.ringPosition);
    else if (newCount > 0) {
      for (const row of sifting!.newRows) builder.addCopyOf(incoming.frame, row);
      append(
        builder.finish(
          incoming.frame.stamps.map((stamp) => ({
            ...stamp,
            sequence: incoming.hop!.sources[endRow - 1]! + 1,
          })),
        ),
      );
    }
  } catch (error) {
    sifting?.undo();
    throw error;
  }

  incoming.nextRow = endRow;
  const duplicates = newCount < endRow - fromRow ? sifting : undefined;
  station.committer.afterCommit((error) => {
    if (!error && incoming.isLetter && newCount > 0) station.letters.noteSchemaFailures(newCount);
    if (error) sender.channel.tell('refused', ticket, fromRow, endRow, toWire(error));
    else if (duplicates)
      sender.channel.tell('storedEach', ticket, fromRow, duplicates.sequences, duplicates.duplicateIn);
    else sender.channel.tell('stored', ticket, fromRow, endRow, sequence);
  });
}
