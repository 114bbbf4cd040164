import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const entryOf = (message) => [message.getSequenceNumber(), message.getData().toString()];

/** Every message of a station's first partition, as `[sequence, text]`. */
export async function entriesIn(broker, name) {
  const station = await broker.station({ name });
  return (await station.read({ limit: Infinity })).map(entryOf);
}

export const segmentIn = (directory, base, suffix = 'seg') =>
  join(directory, `${String(base).padStart(16, '0')}.${suffix}`);

export function editFile(path, edit) {
  const bytes = readFileSync(path);
  edit(bytes);
  writeFileSync(path, bytes);
}

/** Flips a bit at an offset, or in the first place where a text is. */
export function flipBit(path, place) {
  editFile(path, (bytes) => (bytes[typeof place === 'string' ? bytes.indexOf(place) : place] ^= 1));
}

/** The contents of every file beneath a directory, by name. */
export function snapshotOf(directory) {
  const names = readdirSync(directory, { recursive: true });
  const files = names.filter((name) => statSync(join(directory, name)).isFile());
  return new Map(files.map((name) => [name, readFileSync(join(directory, name))]));
}
