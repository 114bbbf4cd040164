import type { Frame } from '../frame/frame.js';
import type { DeadLetter, LetterNote } from './records.js';

export function noteAt(frame: Frame, row: number): LetterNote {
  return JSON.parse(frame.notes!.textAt(row)) as LetterNote;
}

export function letterAt(frame: Frame, row: number): DeadLetter {
  const { kind, group, reason, deliveries, partition, sequence, msgId, error } = noteAt(frame, row);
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
    ...(msgId && { msgId }),
    ...(error && { error }),
  };
}
