import type { MsgHdrsImpl } from '@nats-io/transport-node';
import { inputStreamOf, streamOf } from '../server/names.js';
import { headersOf } from '../server/plain-message.js';
import { deleteBefore, infoOf, stateOf } from '../server/stored.js';
import type { ClusterState } from '../station/cluster-state.js';
import { floorsIn } from '../station/retention.js';
import { dropsWhenFull, partitionCapBytes } from '../station/streams.js';
import type { Room } from './stream-publisher.js';

/** Deleting is slow, so a share of the stream is freed at a time. */
const FREED_SHARE = 1 / 8;

/** The most that a stream stores with a message, beside its subject. */
const FRAMING_BYTES = 34;

/** The room in a partition with a cap. In memory, messages that every group has settled give way to new ones. */
export function roomIn(station: ClusterState, partition: number, isEntry: boolean): Room | undefined {
  const { server, record } = station;
  const capBytes = partitionCapBytes(record);
  const isInputs = isEntry && record.isGated;
  if (capBytes === Infinity || (!isInputs && dropsWhenFull(record.settings))) return undefined;
  const stream = isInputs ? inputStreamOf(record, partition) : streamOf(record, partition);
  const free = async (wantedBytes: number): Promise<number> => {
    const info = await infoOf(server, stream);
    const { bytes, messages, first_seq: first } = info.state;
    if (capBytes - bytes > Math.max(wantedBytes, capBytes * FREED_SHARE)) return capBytes - bytes;
    if (isInputs || record.settings.storageType === 'disk') return capBytes - bytes;
    const floors = await floorsIn(server, record, partition);
    if (floors.size === 0) return capBytes - bytes;
    await deleteBefore(server, info, Math.min(...floors.values(), first + Math.ceil(messages * FREED_SHARE)));
    return capBytes - (await stateOf(server, stream)).bytes;
  };
  return {
    capBytes,
    option: capBytes === record.maxStreamBytes ? 'maxStreamBytes' : 'maxMemoryBytes',
    async make(subject, message) {
      const contentBytes = message.data.length + (headersOf(message) as MsgHdrsImpl).encode().length;
      const storedBytes = contentBytes + subject.length + FRAMING_BYTES;
      const freeBytes = await free(storedBytes);
      if (storedBytes <= freeBytes || storedBytes > capBytes || server.isAtLeast('2.11')) return freeBytes;
      // The server knows best whether it is a duplicate, but an older one must not be asked in two cases.
      // It takes a message whose content alone fits, and drops the oldest to make room for the rest.
      const dropsOldest = contentBytes <= freeBytes;
      // A 2.10 cluster blocks the id of a message that it has refused, for the whole of its window.
      const blocksId = record.settings.replicas > 1 && server.isAtLeast('2.10');
      return dropsOldest || blocksId ? undefined : freeBytes;
    },
  };
}
