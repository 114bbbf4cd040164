import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { MemoryVolume, readMemory } from '../../engine/log/memory-volume.js';

function volumeWith(text) {
  const volume = new MemoryVolume({ mayBeArchived: false });
  const write = (name, content) => {
    const path = join('log', name);
    volume.create(path, 1024);
    volume.write(path, Buffer.from(content), 0);
    return path;
  };
  return { volume, write, path: write('first', text) };
}

test('a reader gets nothing from memory that has gone to another file', () => {
  const { volume, write, path } = volumeWith('old');
  const source = volume.sourceOf(path);
  assert.equal(readMemory(source, 0, 3).toString(), 'old');
  volume.remove(path);
  assert.equal(volume.sourceOf(write('second', 'new')).memory, source.memory);
  assert.equal(readMemory(source, 0, 3).length, 0);
});

test('a file that outgrows its memory keeps its bytes', () => {
  const { volume, path } = volumeWith('start');
  volume.write(path, Buffer.alloc(5000, 'x'), 5);
  assert.equal(volume.read(path, 0, 10_000).toString(), `start${'x'.repeat(5000)}`);
});
