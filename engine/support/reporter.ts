import { Alarm } from './time.js';

export type Fields = Record<string, unknown>;

interface Topic {
  unreported: number;
  fields: Fields;
  describe: (count: number) => string;
}

const QUIET_MS = 10_000;

/** Passes on a topic's first warning at once, and sums up the later ones every ten seconds. */
export class Reporter {
  readonly #emit: (message: string, fields: Fields) => void;
  readonly #topics = new Map<string, Topic>();
  readonly #alarm = new Alarm(() => this.flush(), { keepsAlive: false });

  constructor(emit: (message: string, fields: Fields) => void) {
    this.#emit = emit;
  }

  /** Equal `fields` make one topic. */
  count(fields: Fields, count: number, describe: (count: number) => string): void {
    const key = Object.values(fields).join('\n');
    const topic = this.#topics.get(key);
    if (!topic) this.#emit(describe(count), { ...fields, count });
    this.#topics.set(key, { unreported: topic ? topic.unreported + count : 0, fields, describe });
    this.#alarm.ringWithin(QUIET_MS);
  }

  warn(fields: Fields, message: string): void {
    this.count(fields, 1, () => message);
  }

  flush(): void {
    for (const [key, topic] of this.#topics) {
      if (topic.unreported === 0) this.#topics.delete(key);
      else this.#emit(topic.describe(topic.unreported), { ...topic.fields, count: topic.unreported });
      topic.unreported = 0;
    }
    if (this.#topics.size > 0) this.#alarm.ringWithin(QUIET_MS);
  }
}

export const messages = (count: number): string => `${count} message${count === 1 ? '' : 's'}`;
