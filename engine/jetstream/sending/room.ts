import { inputStreamOf, streamOf } from '../server/names.js';
import { deleteBefore, infoOf, stateOf } from '../server/stored.js';
import type { ClusterStation } from '../station/cluster-station.js';
import { floorsIn } from '../station/retention.js';
import { dropsWhenFull, partitionCapBytes } from '../station/streams.js';
import type { Room } from './line.js';

/** Deleting is slow, so a share of the stream is freed at a time. */
const FREED_SHARE = 1 / 8;

/** The room in a partition with a cap. In memory, messages that every group has settled give way to new ones. */
export function roomIn(station: ClusterStation, partition: number, isEntry: boolean): Room | undefined {
  const { server, record } = station;
  const capBytes = partitionCapBytes(record);
  const isInputs = isEntry && record.isGated;
  if (capBytes === Infinity || (!isInputs && dropsWhenFull(record.settings))) return undefined;
  const stream = isInputs ? inputStreamOf(record, partition) : streamOf(record, partition);
  return {
    capBytes,
    option: capBytes === record.maxStreamBytes ? 'maxStreamBytes' : 'maxMemoryBytes',
    async make(wantedBytes) {
      const info = await infoOf(server, stream);
      const { bytes, messages, first_seq: first } = info.state;
      if (capBytes - bytes > Math.max(wantedBytes, capBytes * FREED_SHARE)) return capBytes - bytes;
      if (isInputs || record.settings.storageType === 'disk') return capBytes - bytes;
      const floors = await floorsIn(server, record, partition);
      if (floors.size === 0) return capBytes - bytes;
      await deleteBefore(
        server,
        info,
        Math.min(...floors.values(), first + Math.ceil(messages * FREED_SHARE)),
      );
      return capBytes - (await stateOf(server, stream)).bytes;
    },
  };
}
