import { randomBytes } from 'node:crypto';
import type { StationSettings } from '../backend/settings.js';
import type { PipelineRecord } from './hops/pipeline-record.js';

/** What is kept of a station beside its messages. */
export interface StationRecord {
  id: string;
  settings: StationSettings;
  pipeline: PipelineRecord;
}

export const newStationId = (): string => randomBytes(6).toString('hex');

/** JSON writes Infinity as null, which stored records use for nothing else. */
export function parseStoredJson(text: string): unknown {
  return JSON.parse(text, (_, value: unknown) => value ?? Infinity);
}
