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

/** The size of all files beneath a directory in which the broker may be deleting. */
export function bytesIn(directory) {
  return readdirSync(directory, { recursive: true, encoding: 'utf8' })
    .map((name) => statSync(join(directory, name), { throwIfNoEntry: false }))
    .reduce((total, stats) => total + (stats?.isFile() ? stats.size : 0), 0);
}
