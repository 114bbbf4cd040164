import type { Contender } from './contender.js';
import { metrics, type Metric, type Readings } from './metrics.js';

export type Target = { atLeast: number } | { atMost: number } | { under: number };

/** One contender's median, or its ratio to that of a baseline, or what it adds to that of a baseline. */
export interface Figure {
  of: Contender;
  over?: Contender;
  minus?: Contender;
  metric: Metric;
  target?: Target;
}

export interface FigureResult {
  label: string;
  unit: string;
  /** Absent when a contender that it needs is missing or has failed. */
  value?: number;
  target?: Target;
  met?: boolean;
}

export function rateRatio(of: Contender, over: Contender, atLeast?: number): Figure {
  return { of, over, metric: 'rate', target: atLeast === undefined ? undefined : { atLeast } };
}

export function evaluate(
  { of, over, minus, metric, target }: Figure,
  mediansOf: (contender: Contender) => Readings | undefined,
): FigureResult {
  const { heading, unit } = metrics[metric];
  const described = over
    ? { label: `${of.name} ÷ ${over.name} (${heading})`, unit: '×', target }
    : { label: `${of.name}${minus ? ` − ${minus.name}` : ''} (${heading})`, unit, target };

  const measured = mediansOf(of)?.[metric];
  const baseline = over ? mediansOf(over)?.[metric] : 1;
  const offset = minus ? mediansOf(minus)?.[metric] : 0;
  if (measured === undefined || baseline === undefined || offset === undefined) return described;

  const value = (measured - offset) / baseline;
  return { ...described, value, met: target && meets(value, target) };
}

function meets(value: number, target: Target): boolean {
  if ('atLeast' in target) return value >= target.atLeast;
  return 'atMost' in target ? value <= target.atMost : value < target.under;
}
