import { positionOf } from '../server/consumers.js';
import { inputStreamOf, streamOf } from '../server/names.js';
import { deleteOne, stateOf } from '../server/stored.js';
import type { ClusterStation } from '../station/cluster-station.js';
import { readersIn } from '../station/record.js';
import { dropsWhenFull, partitionCapBytes } from '../station/streams.js';
import type { Room } from './line.js';

/** Deleting is slow, so a share of the stream is freed at a time. */
const FREED_SHARE = 1 / 8;
const MAX_DELETIONS = 4096;

/** The room in a partition of a memory station. Messages that every group has settled give way to new ones. */
export function roomIn(station: ClusterStation, partition: number, isEntry: boolean): Room | undefined {
  const { server, record } = station;
  const capBytes = partitionCapBytes(record.settings);
  const isInputs = isEntry && record.isGated;
  if (capBytes === Infinity || (!isInputs && dropsWhenFull(record.settings))) return undefined;
  const stream = isInputs ? inputStreamOf(record, partition) : streamOf(record, partition);
  return {
    capBytes,
    async make(wantedBytes) {
      const { bytes, messages, first_seq: first } = await stateOf(server, stream);
      const readers = readersIn(record);
      if (capBytes - bytes > Math.max(wantedBytes, capBytes * FREED_SHARE)) return capBytes - bytes;
      if (isInputs || readers.length === 0) return capBytes - bytes;
      const floors = await Promise.all(
        readers.map(async ({ consumers }) => (await positionOf(server, stream, consumers[partition]!)).floor),
      );
      const count = Math.min(Math.min(...floors) - first, Math.ceil(messages * FREED_SHARE), MAX_DELETIONS);
      // A purge up to a sequence would be faster, and makes JetStream 2.9 forget every unacked delivery.
      await Promise.all(
        Array.from({ length: Math.max(0, count) }, (_, index) => deleteOne(server, stream, first + index)),
      );
      return capBytes - (await stateOf(server, stream)).bytes;
    },
  };
}
