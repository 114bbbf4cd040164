import { join } from 'node:path';
import type { StationRecord } from '../../../broker/station-record.js';
import { VOLATILE_PREFIX } from '../../../frame/frame.js';
import type { LogEnd } from '../../../log/inspection.js';
import { Log } from '../../../log/log.js';
import { rereading } from '../../../log/rereading.js';
import type { Volume } from '../../../log/volume.js';
import { RESENT } from '../../../protocol/calls.js';
import { ignore } from '../../../support/promises.js';
import { partsOf } from '../catalog/stamp-sources.js';

interface Station {
  directory: string;
  record: StationRecord | undefined;
}

/** Finds the logs into which a sink or a `dlsStation` has copied more than its source has. `ends` is by folder. */
export async function notesOfCopiesAhead(
  volume: Volume,
  stations: Station[],
  ends: ReadonlyMap<string, LogEnd>,
): Promise<string[]> {
  const notes = new Set<string>();
  const sourceEnds = new Map<string, number>();
  for (const [destination, { stamps }] of ends) {
    for (const { source, sequence } of stamps.values()) {
      const directory = folderOf(source, stations);
      if (directory === undefined || sequence <= (ends.get(directory)?.end ?? 1)) continue;
      // Beside a running app, the source may have grown since it was read.
      if (!sourceEnds.has(directory)) sourceEnds.set(directory, await currentEndOf(volume, directory));
      if (sequence <= sourceEnds.get(directory)!) continue;
      notes.add(
        `${destination} has copies of messages that ${directory} lacks, as happens when a directory is copied while in use. The next opening keeps the copies, and skips no new message.`,
      );
    }
  }
  return [...notes];
}

function folderOf(source: string, stations: Station[]): string | undefined {
  if (source.startsWith(VOLATILE_PREFIX)) return undefined;
  const { id, group, partition } = partsOf(source) ?? {};
  const station = stations.find(({ record }) => record && record.id === id);
  if (!station) return undefined;
  if (group !== undefined && !station.record!.pipeline.sinks.some((sink) => sink.group === group))
    return undefined;
  return join(station.directory, partition && Number(partition) !== RESENT ? partition : 'dead-letters');
}

/** Infinity for a log that cannot be opened, which is reported as damage. */
function currentEndOf(volume: Volume, directory: string): Promise<number> {
  return rereading(() => new Log({ volume, directory, segmentBytes: Infinity, warn: ignore }).end).catch(
    () => Infinity,
  );
}
