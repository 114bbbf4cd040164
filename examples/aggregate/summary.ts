import { BroadcastChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import type { BadLine } from '../shared/ndjson.js';
import { BadLines, MAX_LISTED_LINES } from './bad-lines.js';

export const MAX_LISTED_FIELDS = 40;

/** What is known of one top-level field. */
export interface Field {
  count: number;
  /** How many of its values are numbers. `sum`, `min` and `max` are of those. */
  numbers: number;
  sum: number;
  min: number;
  max: number;
  /** Its other values, or undefined once they are too many or too long to keep. */
  values: Map<string, { count: number }> | undefined;
}

/** What one thread has seen. */
export interface Tally {
  lines: number;
  lineBytes: number;
  records: number;
  badCount: number;
  firstBad: BadLine[];
  fields: Map<string, Field>;
}

export type TallyInputs = typeof Summary.inputs;

/** The tallies of all threads, added up. */
export class Summary {
  /** The limits keep a tally small, whatever the file holds. */
  static readonly inputs = {
    channelName: 'tallies',
    maxBadLines: MAX_LISTED_LINES,
    // One more than is listed tells that some are left out.
    maxFields: MAX_LISTED_FIELDS + 1,
    maxValues: 256,
    maxValueLength: 200,
  };

  lines = 0;
  lineBytes = 0;
  records = 0;
  readonly badLines = new BadLines();
  readonly fields = new Map<string, Field>();

  /** Adds the tallies that the threads post while `stop` runs. */
  async collect(stop: () => Promise<void>): Promise<void> {
    const channel = new BroadcastChannel(Summary.inputs.channelName);
    channel.onmessage = (event) => this.#add((event as { data: Tally }).data);
    try {
      await stop();
      // Some may still be queued. Node takes a BroadcastChannel here, though its types do not say so.
      const port = channel as unknown as MessagePort;
      for (let next; (next = receiveMessageOnPort(port));) this.#add(next.message as Tally);
    } finally {
      channel.close();
    }
  }

  #add(tally: Tally): void {
    this.lines += tally.lines;
    this.lineBytes += tally.lineBytes;
    this.records += tally.records;
    this.badLines.add(tally.firstBad, tally.badCount);
    for (const [name, field] of tally.fields) {
      const known = this.fields.get(name);
      this.fields.set(name, known ? mergeFields(known, field) : field);
    }
  }
}

function mergeFields(a: Field, b: Field): Field {
  return {
    count: a.count + b.count,
    numbers: a.numbers + b.numbers,
    sum: a.sum + b.sum,
    min: Math.min(a.min, b.min),
    max: Math.max(a.max, b.max),
    values: mergeValues(a.values, b.values),
  };
}

function mergeValues(a: Field['values'], b: Field['values']): Field['values'] {
  if (!a || !b) return undefined;
  const merged = new Map(a);
  for (const [value, { count }] of b) merged.set(value, { count: count + (a.get(value)?.count ?? 0) });
  return merged.size <= Summary.inputs.maxValues ? merged : undefined;
}
