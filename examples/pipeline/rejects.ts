import type { Station } from 'ringstation';
import type { BadLine } from '../shared/ndjson.js';
import { addToLineSum } from './count.js';

const MAX_GROUPS = 10;
const MAX_LISTED_LINES = 5;
const PAGE_LENGTH = 256;

export interface RejectGroup {
  /** The kind of dead letter, or 'reader' for a line that could not become a message. */
  step: string;
  reason: string;
  count: number;
  firstLines: number[];
}

/** The lines that reached no destination, by reason. All are counted, and only a few are kept. */
export class Rejects {
  count = 0;
  lineSum = 0;
  readonly groups = new Map<string, RejectGroup>();

  add(step: string, { number, reason }: BadLine): void {
    this.count++;
    this.lineSum = addToLineSum(this.lineSum, number);
    const group = this.#groupFor(step, gistOf(reason));
    if (!group) return;
    group.count++;
    if (group.firstLines.length < MAX_LISTED_LINES) group.firstLines.push(number);
  }

  async addDeadLetters(station: Station, signal: AbortSignal): Promise<void> {
    for (let after: number | undefined = 0; after !== undefined;) {
      signal.throwIfAborted();
      const page = await station.deadLetters({ after, limit: PAGE_LENGTH });
      for (const { kind, reason, headers } of page) this.add(kind, { number: Number(headers.line), reason });
      after = page.at(-1)?.id;
    }
  }

  #groupFor(step: string, reason: string): RejectGroup | undefined {
    const key = `${step} ${reason}`;
    if (!this.groups.has(key) && this.groups.size < MAX_GROUPS)
      this.groups.set(key, { step, reason, count: 0, firstLines: [] });
    return this.groups.get(key);
  }
}

/** Leaves out what all reasons share, and the parser's remark in brackets, which differs from line to line. */
function gistOf(reason: string): string {
  return reason.replace(/^.*?schema .*?: /, '').replace(/ \(.*|\.$/s, '');
}
