import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { test } from 'node:test';
import { tempDir } from '../support/broker.js';
import { readPage, ROOT } from '../support/docs.js';

/** Below the edges, in the order of the architecture's table. */
const LAYERS = Array.from(
  readPage('docs/architecture.md').matchAll(/^\| `(engine\/\w+)\/` /gm),
  ([, folder]) => folder,
);
const EDGES = ['engine/cli', 'engine/http'];
const BACKEND = LAYERS.slice(LAYERS.indexOf('engine/jetstream'), LAYERS.indexOf('engine/backend'));
const ENTRIES = ['index', 'connect', 'maintenance', 'memphis'].map((name) => `engine/${name}.js`);
const NATS = '@nats-io/jetstream';

const fileIn = (folder) => `${folder}/a.js`;
const FOLDERS = ['workers', ...EDGES, 'engine/http/dashboard', ...LAYERS];
const TARGETS = [...FOLDERS.map(fileIn), ...ENTRIES, 'ringstation', NATS];
const FORMS = [
  (source, name) => `import { ${name} } from '${source}';`,
  (source, name) => `import type { ${name} } from '${source}';`,
  (source) => `export * from '${source}';`,
  (source) => `await import('${source}');`,
];

/** For each form of import, those of TARGETS that the linter lets a file in the folder import. */
function allowedIn(t, folders) {
  const project = tempDir(t);
  cpSync(join(ROOT, '.oxlintrc.json'), join(project, '.oxlintrc.json'));
  const probeOf = (folder, form) => `${folder}/probe-${FORMS.indexOf(form)}.ts`;
  for (const folder of folders) {
    const sources = TARGETS.map((target) =>
      target.endsWith('.js') ? relative(folder, target).replace(/^(?!\.)/, './') : target,
    );
    mkdirSync(join(project, folder), { recursive: true });
    for (const form of FORMS) {
      const lines = sources.map((source, index) => form(source, `name${index}`));
      writeFileSync(join(project, probeOf(folder, form)), lines.join('\n'));
    }
  }
  const options = { cwd: project, encoding: 'utf8', maxBuffer: Infinity };
  const oxlint = join(ROOT, 'node_modules/.bin/oxlint');
  const { stdout } = spawnSync(oxlint, ['--format=unix', '--allow=no-unused-vars'], options);
  const refused = new Set(stdout.match(/^[^:]+:\d+(?=.*no-restricted-imports)/gm));
  return (folder) =>
    FORMS.map((form) => TARGETS.filter((_, index) => !refused.has(`${probeOf(folder, form)}:${index + 1}`)));
}

test('the architecture lists every folder of the engine', () => {
  const folders = readdirSync(join(ROOT, 'engine')).filter((name) => !name.includes('.'));
  assert.deepEqual(new Set(folders.map((name) => `engine/${name}`)), new Set([...EDGES, ...LAYERS]));
});

test('the linter allows just the imports that the architecture does, in every form', (t) => {
  const expected = {
    'engine/cli': [...[...EDGES, 'engine/support'].map(fileIn), 'engine/index.js'],
    'engine/http': [...['engine/http', 'engine/support'].map(fileIn), 'engine/index.js'],
    'engine/http/dashboard': ['engine/http/dashboard', 'engine/support'].map(fileIn),
    'examples/any': ['ringstation', NATS],
  };
  for (const [index, layer] of LAYERS.entries()) {
    const isBehindInterface = (folder) => BACKEND.includes(folder) && !BACKEND.includes(layer);
    const below = LAYERS.slice(index).filter((folder) => !isBehindInterface(folder));
    expected[layer] = [...below.map(fileIn), ...(layer === 'engine/jetstream' ? [NATS] : [])];
  }

  const allowed = allowedIn(t, Object.keys(expected));
  for (const [folder, targets] of Object.entries(expected))
    for (const found of allowed(folder)) assert.deepEqual({ [folder]: found }, { [folder]: targets });
});
