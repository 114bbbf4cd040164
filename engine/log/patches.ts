/** Bytes that belong in a file. */
export interface Patch {
  offset: number;
  bytes: Buffer;
}

export const endOfPatches = (patches: Patch[]): number =>
  patches.reduce((end, { offset, bytes }) => Math.max(end, offset + bytes.length), 0);

/** What was read at `position`, as it would have been with the patches in place. It ends at `end`. */
export function patched(read: Buffer, position: number, end: number, patches: Patch[]): Buffer {
  const result = Buffer.alloc(Math.max(read.length, end - position));
  result.set(read);
  for (const { offset, bytes } of patches) {
    if (offset < position + result.length && offset + bytes.length > position)
      bytes.copy(result, Math.max(offset - position, 0), Math.max(position - offset, 0));
  }
  return result;
}
