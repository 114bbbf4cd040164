import { headerBytesOf, headerLimitOf } from '../../../protocol/encoding/nats-headers.js';
import { type LetterNote, MAX_REASON_LENGTH } from '../../../protocol/records.js';
import type { ErrorRecord } from '../../../support/thrown.js';
import type { PlainMessage } from '../server/plain-message.js';

/** Its id is given, or made longer for a copy, after this. */
const ID_ROOM_BYTES = 512;

/** Causes that are cut shorter than this would say nothing, and are left out. */
const MIN_CAUSE_LENGTH = 64;

/** Moves the letter's `msgId` into its note, and cuts its reason and error as short as one NATS message needs. */
export function fitLetter(letter: PlainMessage, maxPayloadBytes: number): void {
  const note = JSON.parse(letter.note) as LetterNote;
  if (letter.msgId) note.msgId ??= letter.msgId;
  letter.msgId = '';
  letter.note = JSON.stringify(note);
  const { reason, error } = note;
  const limitBytes = headerLimitOf(letter.data.length, maxPayloadBytes) - ID_ROOM_BYTES;
  for (let length = MAX_REASON_LENGTH; length > 0 && headerBytesOf(letter) > limitBytes;) {
    length = Math.floor(length / 2);
    letter.note = JSON.stringify({
      ...note,
      reason: reason.slice(0, length),
      error: error && cut(error, length),
    });
  }
}

function cut({ name, message, code, stack, cause, errors }: ErrorRecord, length: number): ErrorRecord {
  const keepsCauses = length >= MIN_CAUSE_LENGTH;
  return {
    name: name.slice(0, length),
    message: message.slice(0, length),
    code: typeof code === 'string' ? code.slice(0, length) : code,
    stack: stack?.slice(0, length),
    cause: keepsCauses ? cause && cut(cause, length) : undefined,
    errors: keepsCauses ? errors?.map((each) => cut(each, length)) : undefined,
  };
}
