import { headerBytesOf, headerLimitOf } from '../../backend/nats-headers.js';
import type { LetterNote } from '../../backend/records.js';
import type { PlainMessage } from '../server/plain-message.js';

/** Its id is given, or made longer for a copy, after this. */
const ID_ROOM_BYTES = 512;

/** Cuts the letter's reason as short as it must be to fit in one NATS message. */
export function fitLetter(letter: PlainMessage, maxPayloadBytes: number): void {
  const note = JSON.parse(letter.note) as LetterNote;
  const limitBytes = headerLimitOf(letter.data.length, maxPayloadBytes) - ID_ROOM_BYTES;
  while (note.reason !== '' && headerBytesOf(letter) > limitBytes) {
    note.reason = note.reason.slice(0, note.reason.length / 2);
    letter.note = JSON.stringify(note);
  }
}
