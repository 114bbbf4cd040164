import { RingstationError } from '../support/errors.js';
import type { ClientStation } from './station.js';

export function checkPartition(
  { name, settings }: Pick<ClientStation, 'name' | 'settings'>,
  partition: number,
): number {
  if (partition <= settings.partitionsNumber) return partition;
  throw new RingstationError(
    'INVALID_OPTION',
    `Station "${name}" has no partition ${partition}. Its partitions are numbered from 1 to ${settings.partitionsNumber}.`,
  );
}
