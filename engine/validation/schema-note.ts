import { type LetterNote, MAX_REASON_LENGTH } from '../protocol/records.js';

/** The note that makes a message a dead letter of the station whose schema it fails. */
export function schemaNote({ message }: Error, partition: number, msgId = ''): string {
  const reason = message.slice(0, MAX_REASON_LENGTH);
  const note: LetterNote = {
    kind: 'schema',
    group: '',
    step: '',
    reason,
    deliveries: 0,
    partition,
    sequence: 0,
    sentAtMs: Date.now(),
    resentFrom: 0,
    msgId: msgId || undefined,
  };
  return JSON.stringify(note);
}
