import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

const ENGINE = join(import.meta.dirname, '../../engine');
const MOST_FIELDS = 15;

/** How many fields an instance has once its last private one is added. Private methods count as one. */
function fieldsUpToLastPrivate(body) {
  const fields = [...body.matchAll(/^ {2}(?:protected |override |readonly )*(#?)\w+[!?]?(?::| =)/gm)];
  const hasPrivateMethods = /^ {2}(?:async |get )?#\w+\(/m.test(body);
  return fields.findLastIndex(([, mark]) => mark === '#') + 1 + Number(hasPrivateMethods);
}

test('no class adds a private field so late that V8 may keep its instances as dictionaries', () => {
  const classes = readdirSync(ENGINE, { recursive: true })
    .filter((path) => path.endsWith('.ts'))
    .flatMap((path) => [
      ...readFileSync(join(ENGINE, path), 'utf8').matchAll(
        /^(?:export )?(?:abstract )?class (\w+)(.*?)^}/gms,
      ),
    ]);
  assert.ok(classes.length > 100);
  assert.deepEqual(
    classes.filter(([, , body]) => fieldsUpToLastPrivate(body) > MOST_FIELDS).map(([, name]) => name),
    [],
  );
});
