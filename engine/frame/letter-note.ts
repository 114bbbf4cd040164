import type { DeadLetter } from '../backend/records.js';
import type { Frame } from './frame.js';

/** What the `notes` column says of a dead letter. */
export interface LetterNote extends Pick<
  DeadLetter,
  'kind' | 'group' | 'reason' | 'deliveries' | 'partition' | 'sequence'
> {
  /** When the message was first stored. */
  sentAtMs: number;
  /** The id of the dead letter that this delivery was resent from, or 0. */
  resentFrom: number;
}

export function noteAt(frame: Frame, row: number): LetterNote {
  return JSON.parse(frame.notes!.textAt(row)) as LetterNote;
}

export function letterAt(frame: Frame, row: number): DeadLetter {
  const { kind, group, reason, deliveries, partition, sequence } = noteAt(frame, row);
  return {
    id: frame.sequence + row,
    kind,
    group,
    reason,
    deliveries,
    partition,
    sequence,
    time: new Date(frame.timeMs),
    key: frame.keyAt(row),
    data: frame.payloads.bytesAt(row),
    headers: frame.headersAt(row),
  };
}
