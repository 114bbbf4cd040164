import { open } from 'lmdb';

/** Messages by their offset, and the offset at which the consumer goes on. Each thread opens it for itself. */
export function openQueue(path: string) {
  const root = open({ path, noMemInit: true });
  return {
    root,
    messages: root.openDB<string, number>({ name: 'messages', keyEncoding: 'uint32', encoding: 'string' }),
    positions: root.openDB<number, string>({ name: 'positions' }),
  };
}

export const CONSUMER = 'reader';
