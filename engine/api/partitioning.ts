import type { StationBackend } from '../backend/backend.js';
import { RingstationError } from '../support/errors.js';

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
