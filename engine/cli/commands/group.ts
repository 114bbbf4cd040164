import type { GroupStats } from '../../index.js';
import { CommandError, UsageError } from '../failure.js';
import type { Session } from '../session.js';
import { withStation } from '../targets/open.js';
import type { StationHandle } from '../targets/target.js';
import { formatCount } from '../text.js';

interface SeekFlags {
  sequence?: number;
  time?: Date;
  start?: boolean;
  end?: boolean;
  partition?: number;
}

export async function seek(session: Session, name: string, group: string, flags: SeekFlags): Promise<void> {
  const { partition, ...places } = flags;
  if (Object.keys(places).length !== 1)
    throw new UsageError('Give one of --sequence, --time, --start and --end.');
  // A sequence past the end means the end.
  const { time, sequence = flags.start ? 1 : Number.MAX_SAFE_INTEGER } = flags;
  await withStation(session, name, 'write', async (station) => {
    await requireGroup(station, group);
    await station.seekGroup(group, time ? { time, partition } : { sequence, partition });
    const { lag } = await requireGroup(station, group);
    await session.report({ station: name, group, lag }, [
      `Moved group "${group}" of station "${name}". It has ${formatCount(lag, 'message')} to go.`,
    ]);
  });
}

export async function remove(
  session: Session,
  name: string,
  group: string,
  flags: { yes?: boolean },
): Promise<void> {
  await withStation(session, name, 'write', async (station) => {
    const { lag } = await requireGroup(station, group);
    await session.confirm(
      `delete group "${group}" of station "${name}", which has ${formatCount(lag, 'message')} to go`,
      flags,
    );
    await station.deleteGroup(group);
    await session.report({ station: name, group, deleted: true }, [
      `Deleted group "${group}" of station "${name}".`,
    ]);
  });
}

async function requireGroup(station: StationHandle, name: string): Promise<GroupStats> {
  const group = (await station.stats()).groups.find((candidate) => candidate.name === name);
  if (group) return group;
  throw new CommandError(
    `Station "${station.name}" has no group "${name}". "ringstation stats ${station.name}" lists them.`,
  );
}
