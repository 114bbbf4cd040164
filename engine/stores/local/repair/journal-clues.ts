import { Progress } from '../../../broker/groups/lanes/progress.js';
import { FUNCTIONS_GROUP } from '../../../broker/hops/pipeline-record.js';
import { NO_JOURNAL, type JournalSection } from '../../../log/journal.js';

/** The logs that a station's part of the journal speaks of, each with the sequence after the last one that it names. */
export function logsOn({ keys, records }: JournalSection): Map<string, number> {
  const ends = new Map<string, number>();
  for (const key of keys()) {
    const [, group, partition, removedFrom] = /^(?:group\/(.+)\/([1-9]\d*)|removed\/(.+))$/.exec(key) ?? [];
    const log = removedFrom ?? (group === FUNCTIONS_GROUP ? `${partition}-inputs` : partition);
    if (!log) continue;
    const end = [...new Progress({ ...NO_JOURNAL, records }, key).settled].at(-1)?.[1] ?? 1;
    ends.set(log, Math.max(end, ends.get(log) ?? 1));
  }
  return ends;
}
