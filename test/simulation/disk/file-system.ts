import assert from 'node:assert/strict';
import { constants } from 'node:fs';
import { basename, dirname } from 'node:path';
import { systemError } from '../../log/faulty-disk.ts';
import { Directory } from './directory.ts';
import { File } from './file.ts';

export const MOUNT = '/simulated';
/** Above every real descriptor. */
export const FIRST_FD = 2 ** 24;

/** The calls of node:fs that the engine makes, for one process. `hazards` decides which of them go wrong. */
export function fileSystem(root, hazards, loop) {
  const descriptors = new Map();
  let nextFd = FIRST_FD;

  const find = (path) =>
    path
      .split('/')
      .slice(2)
      .reduce((node, name) => node?.cached.get(name), root);
  const existing = (path, syscall) => {
    const node = find(path);
    if (!node) throw systemError('ENOENT', `${syscall} ${path}`);
    return node;
  };
  const link = (path, node, syscall) => {
    const parent = existing(dirname(path), syscall);
    hazards.change(syscall, path);
    parent.change([basename(path), node]);
    return node;
  };
  const statOf = (node) => ({ size: node.cached.size, isDirectory: () => node instanceof Directory });
  const sync = ({ path, node }, changes) => {
    const error = hazards.sync(path);
    if (!error) node.sync(changes);
    else if (node instanceof File) node.failSync(changes, hazards.fates());
    return error;
  };
  const syncNow = (fd) => {
    const open = descriptors.get(fd);
    loop.nowMs += hazards.syncMs;
    const error = sync(open, open.node.unsynced?.slice());
    if (error) throw error;
  };

  const fs = {
    openSync(path, flags) {
      hazards.open('open', path, loop.nowMs);
      hazards.look('open', path);
      const mayCreate = flags === 'w' || flags & constants.O_CREAT;
      const node = mayCreate && !find(path) ? link(path, new File(), 'create') : existing(path, 'open');
      descriptors.set(nextFd, { path, node });
      if (flags === 'w' && node.cached.size > 0) fs.ftruncateSync(nextFd, 0);
      return nextFd++;
    },
    closeSync: (fd) => assert.ok(descriptors.delete(fd), 'a descriptor was closed twice'),
    readSync(fd, buffer, offset, length, position) {
      const { path, node } = descriptors.get(fd);
      hazards.look('read', path);
      return node.cached.view.subarray(position, position + length).copy(buffer, offset);
    },
    readFileSync: (file) => Buffer.from((descriptors.get(file)?.node ?? existing(file, 'open')).cached.view),
    writeSync(fd, bytes, offset = 0, length = bytes.length, position = 0) {
      const { path, node } = descriptors.get(fd);
      const count = hazards.write(path, position, length, node.cached.size);
      node.change(position, bytes.subarray(offset, offset + count));
      return count;
    },
    ftruncateSync(fd, size) {
      const { path, node } = descriptors.get(fd);
      hazards.change('truncate', path, size);
      node.change(size, undefined);
    },
    fsyncSync: syncNow,
    fdatasyncSync: syncNow,
    fdatasync(fd, callback) {
      const open = descriptors.get(fd);
      const changes = open.node.unsynced.slice();
      loop.after(hazards.backgroundSyncMs(), () => callback(sync(open, changes)));
    },
    statSync: (path, options) =>
      options?.throwIfNoEntry === false && !find(path) ? undefined : statOf(existing(path, 'stat')),
    existsSync: (path) => find(path) !== undefined,
    fstatSync: (fd) => statOf(descriptors.get(fd).node),
    readdirSync(path) {
      hazards.open('scandir', path, loop.nowMs);
      return [...existing(path, 'scandir').cached.keys()];
    },
    mkdirSync(path) {
      if (find(path)) return undefined;
      const outermost = fs.mkdirSync(dirname(path)) ?? path;
      link(path, new Directory(), 'mkdir');
      return outermost;
    },
    renameSync(from, to) {
      assert.equal(dirname(from), dirname(to), 'only renames within a directory are simulated');
      const node = existing(from, 'rename');
      hazards.change('rename', to);
      find(dirname(to)).change([basename(from)], [basename(to), node]);
    },
    rmSync(path) {
      const node = find(path);
      if (node instanceof Directory) for (const name of fs.readdirSync(path)) fs.rmSync(`${path}/${name}`);
      if (node) link(path, undefined, 'remove');
    },
  };
  return fs;
}
