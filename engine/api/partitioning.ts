import type { StationBackend } from '../backend/backend.js';
import { RingstationError } from '../support/errors.js';
import { murmur3 } from '../support/murmur3.js';

export const MAX_KEY_BYTES = 1024;

const KEY_SEED = 31;
const keyBytes = Buffer.allocUnsafeSlow(MAX_KEY_BYTES);

/** The key must be at most MAX_KEY_BYTES long. */
export function hashKey(key: string): number {
  return murmur3(keyBytes, 0, keyBytes.write(key), KEY_SEED);
}

export function partitionOfHash(keyHash: number, partitions: number): number {
  return ((keyHash >>> 0) % partitions) + 1;
}

export function checkPartition(
  { name, settings }: Pick<StationBackend, 'name' | 'settings'>,
  partition: number,
): number {
  if (partition <= settings.partitionsNumber) return partition;
  throw new RingstationError(
    'INVALID_OPTION',
    `Station "${name}" has no partition ${partition}. Its partitions are numbered from 1 to ${settings.partitionsNumber}.`,
  );
}
