import type { Places } from '../frame/frame.js';
import type { Run } from '../group/run.js';
import type { Span } from '../log/span.js';

/** A frame that travels with its lease, because it is stored nowhere that the holder could read. */
export interface CarriedSpan {
  frame: Uint8Array;
  places: Places;
  to: number;
  sizeBytes: number;
  compressed: false;
}

export type LeaseSpan = Span | CarriedSpan;

export interface LeaseTerms extends Run {
  id: number;
  partition: number;
  spans: LeaseSpan[];
  cardSlab: number;
  cardOffset: number;
  serial: boolean;
  keepsOverdue: boolean;
  /** A message that has been charged this often is at its last delivery. */
  lastCharge: number;
  /** Deliveries charged before, by index. Absent when all are first deliveries. */
  charged: Map<number, number> | undefined;
  /** For a hop: the source to name in the stamps of its outputs. */
  stampSource: string | undefined;
}
