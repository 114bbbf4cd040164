import type { Contender } from './contender.js';
import type { Figure } from './figures.js';
import type { Metric } from './metrics.js';

export interface Scenario {
  name: string;
  summary: string;
  /** It runs once for each, unless a size is chosen on the command line. */
  sizesBytes: number[];
  /** Its contenders send `payloads.order()`, and read with `tally.readOrder()`. */
  carriesOrders?: boolean;
  /** The command line overrides it. */
  roundMs?: number;
  /** It runs only when it is named, one contender at a time, and lists its figures from the highest down. */
  isSurvey?: boolean;
  /** The rate, unless set. */
  columns?: Metric[];
  /** Called in the harness and again in each contender's process, so it only describes and starts nothing. */
  plan(variant: Variant): Plan;
}

export interface Variant {
  sizeBytes: number;
  threads: number | undefined;
  /** Multiplies the large fixed volumes. */
  scale: number;
}

export interface Plan {
  contenders: Contender[];
  figures: Figure[];
  /** For rounds that take long and vary little. The command line overrides it. */
  rounds?: number;
}
