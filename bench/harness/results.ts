import type { FigureResult } from './figures.js';
import type { Metric, Readings } from './metrics.js';

export type Outcome =
  | { status: 'measured'; messagesPerRound: number; medians: Readings; rounds: Readings[] }
  | { status: 'missing' | 'failed'; reason: string };

export type ContenderResult = { name: string; note?: string } & Outcome;

export interface ScenarioResult {
  scenario: string;
  summary: string;
  sizeBytes: number;
  rounds: number;
  columns: Metric[];
  contenders: ContenderResult[];
  figures: FigureResult[];
}
