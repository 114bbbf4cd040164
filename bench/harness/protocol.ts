import type { Readings } from './metrics.js';
import type { Variant } from './scenario.js';

export interface Assignment {
  scenario: string;
  variant: Variant;
  contender: string;
  dir: string;
}

export type Request = ({ type: 'open' } & Assignment) | { type: 'round'; count: number } | { type: 'close' };

export type Reply = { type: 'done'; readings: Readings } | { type: 'missing' | 'failed'; reason: string };
