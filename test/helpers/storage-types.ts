import { test } from 'node:test';

/** Registers the test once for a disk station and once for a memory station. */
export function testEachStorageType(name, body) {
  for (const storageType of ['disk', 'memory'])
    void test(`${name} (${storageType})`, (t) => body(t, storageType));
}
