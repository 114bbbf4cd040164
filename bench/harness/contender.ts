import type { Payloads } from '../workload/payloads.js';
import type { Tally } from '../workload/tally.js';
import type { Readings } from './metrics.js';

/** One row of a scenario. It is opened in a process of its own. */
export interface Contender {
  name: string;
  /** What it guarantees and how it is driven. */
  note?: string;
  /** Messages a round. Unless set, as many as fill the round's time. */
  messages?: number;
  /** With `messages`: those of the round that does not count. Unless set, as many, up to a limit. */
  warmUpMessages?: number;
  /** For work too short to time once: a round is then the median of this many. */
  repeats?: number;
  /** Overrides the scenario's size of a payload. */
  sizeBytes?: number;
  /** How often each payload is read; once, unless set. The rate counts every reading. */
  copies?: number;
  /** For one that is measured only for its memory. */
  isUntimed?: boolean;
  open(stage: Stage): Promise<Session>;
}

export interface Stage {
  payloads: Payloads;
  /** By the end of a round it must have read each of the round's payloads, and nothing else. */
  tally: Tally;
  /** Empty, on a real disk, and removed afterwards. */
  dir: string;
  threads: number | undefined;
}

export interface Session {
  prepare(count: number): Round | Promise<Round>;
  close?(): unknown;
}

export interface Round {
  /** The only part that is timed. */
  run(): unknown;
  /**
   * Checks the acks and leaves nothing running that could disturb another contender's round. Its readings
   * replace those that the harness takes.
   */
  finish?(): Readings | void | Promise<Readings | void>;
}
