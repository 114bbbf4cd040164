import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** A hash of each file under the directory, by its relative path. */
export function contentsOf(directory) {
  const hashOf = (path) =>
    statSync(path).isFile() ? createHash('sha1').update(readFileSync(path)).digest('hex') : 'folder';
  return Object.fromEntries(
    readdirSync(directory, { recursive: true }).map((file) => [file, hashOf(join(directory, file))]),
  );
}
