// Whatever a station takes in must still fit in one NATS message when it has become a dead letter.
import type { LetterNote } from '../../backend/records.js';
import { RingstationError } from '../../support/errors.js';
import { copyAs, headerBytesOf, type PlainMessage } from '../server/plain-message.js';
import type { Server } from '../server/server.js';
import { LETTER_ROOM_BYTES } from '../station/limits.js';

/** JetStream's own limit, on all the headers of a message. */
const MAX_HEADER_BYTES = 65_535;

/** For the id, and the time and partition of a delayed message. */
const OWN_ROOM_BYTES = 2048;

/** No character takes more in a header, escaped. */
const MAX_CHARACTER_BYTES = 6;
const MAX_LABEL_BYTES = 256;

const headerLimitOf = ({ data }: PlainMessage, { maxPayloadBytes }: Server): number =>
  Math.min(MAX_HEADER_BYTES, maxPayloadBytes - data.length);

/** The refusal for a message whose key and headers leave too little room. */
export function oversizeOf(message: PlainMessage, server: Server): RingstationError | undefined {
  const { data, headersJson, key, trail } = message;
  const limitBytes = headerLimitOf(message, server) - LETTER_ROOM_BYTES - OWN_ROOM_BYTES;
  const characters = headersJson.length + key.length + trail.length;
  if (MAX_CHARACTER_BYTES * characters + MAX_LABEL_BYTES <= limitBytes) return undefined;
  const sizeBytes = headerBytesOf(copyAs(message, ''));
  if (sizeBytes <= limitBytes) return undefined;
  return new RingstationError(
    'MESSAGE_TOO_LARGE',
    `The key and headers are ${sizeBytes} bytes, and beside a payload of ${data.length} JetStream has room for ${Math.max(0, limitBytes)}. Put long values in the message, or split it.`,
  );
}

/** Cuts the letter's reason as short as it must be. */
export function fitLetter(letter: PlainMessage, server: Server): void {
  const note = JSON.parse(letter.note) as LetterNote;
  const limitBytes = headerLimitOf(letter, server) - OWN_ROOM_BYTES / 4;
  while (note.reason !== '' && headerBytesOf(letter) > limitBytes) {
    note.reason = note.reason.slice(0, note.reason.length / 2);
    letter.note = JSON.stringify(note);
  }
}
