// Regenerates schemas/generated from schemas/*.fbs. Needs flatc (Debian: flatbuffers-compiler).
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const schemas = join(import.meta.dirname, '../schemas');
const generated = join(schemas, 'generated');
const sources = readdirSync(schemas).filter((name) => name.endsWith('.fbs'));

execFileSync('flatc', ['--version']);
rmSync(generated, { recursive: true, force: true });
execFileSync('flatc', ['--ts', '-o', generated, ...sources], { cwd: schemas, stdio: 'inherit' });

// Node resolves relative imports only with their extension, which flatc 2.0 leaves out.
for (const name of readdirSync(generated)) {
  const path = join(generated, name);
  writeFileSync(path, readFileSync(path, 'utf8').replaceAll(/(from '\.\/[\w-]+)'/g, "$1.js'"));
}
