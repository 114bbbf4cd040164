import { systemError } from '../../log/faulty-disk.ts';
import { File } from './file.ts';

const BLOCK_BYTES = 4096;

const inBlocks = (sizeBytes) => Math.ceil(sizeBytes / BLOCK_BYTES) * BLOCK_BYTES;

export function bytesUsedBy(node) {
  if (node instanceof File) return inBlocks(node.cached.size);
  return [...node.cached.values()].reduce((sum, entry) => sum + bytesUsedBy(entry), BLOCK_BYTES);
}

/** Makes `fs` a disk that fills up, and that gives back the room of whatever is removed or cut. */
export function limitCapacity(fs, root, capacityBytes) {
  const { writeSync, mkdirSync } = fs;
  const roomBytes = () => capacityBytes - bytesUsedBy(root);
  fs.writeSync = (fd, bytes, offset = 0, length = bytes.length, position = 0) => {
    const fitting = Math.min(length, inBlocks(fs.fstatSync(fd).size) + roomBytes() - position);
    if (fitting <= 0) throw systemError('ENOSPC', 'write');
    return writeSync(fd, bytes, offset, fitting, position);
  };
  fs.mkdirSync = (path) => {
    if (!fs.existsSync(path) && roomBytes() <= 0) throw systemError('ENOSPC', 'mkdir');
    return mkdirSync(path);
  };
}
