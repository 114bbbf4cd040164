import fs from 'node:fs';

export const systemError = (code, syscall) =>
  Object.assign(new Error(`${code}: simulated, ${syscall}`), { code, syscall });

/** The real file system, with faults that a test turns on and off. */
export class FaultyDisk {
  /** Files may grow by this much in all. Writing over existing bytes needs no room. */
  roomBytes = Infinity;
  maxWriteBytes = Infinity;
  /** Syncs fail for the paths that match. */
  failingSyncs = undefined;
  /** The path of every data sync that was tried. */
  syncs = [];
  /** The paths that have been written to since their last finished sync. */
  unsynced = new Set();
  openPaths = new Map();
  #heldSyncs = undefined;

  fs = {
    ...fs,
    openSync: (path, flags) => {
      const fd = fs.openSync(path, flags);
      this.openPaths.set(fd, path);
      return fd;
    },
    closeSync: (fd) => {
      this.openPaths.delete(fd);
      fs.closeSync(fd);
    },
    writeSync: (fd, bytes, offset, length, position) => {
      const { size } = fs.fstatSync(fd);
      const fitting = Math.min(length, this.maxWriteBytes, size + this.roomBytes - position);
      if (fitting <= 0) throw systemError('ENOSPC', 'write');
      this.roomBytes -= Math.max(0, position + fitting - size);
      this.unsynced.add(this.openPaths.get(fd));
      return fs.writeSync(fd, bytes, offset, fitting, position);
    },
    fdatasyncSync: (fd) => {
      const error = this.#sync(fd);
      if (error) throw error;
      this.unsynced.delete(this.openPaths.get(fd));
    },
    fdatasync: (fd, callback) => {
      const error = this.#sync(fd);
      const finish = () => {
        if (!error) this.unsynced.delete(this.openPaths.get(fd));
        callback(error);
      };
      if (this.#heldSyncs) this.#heldSyncs.push(finish);
      else setImmediate(finish);
    },
    fsyncSync: () => {},
  };

  /** No background sync ends until the returned function is called. */
  holdSyncs() {
    const held = (this.#heldSyncs = []);
    return () => {
      this.#heldSyncs = undefined;
      for (const finish of held.splice(0)) finish();
    };
  }

  #sync(fd) {
    const path = this.openPaths.get(fd);
    this.syncs.push(path);
    return this.failingSyncs?.test(path) ? systemError('EIO', 'fdatasync') : null;
  }
}
