import type { Volume } from '../../log/volume.js';
import type { Conditions } from '../../support/conditions.js';
import type { Holder, Seat } from '../dispatch/holder.js';
import type { PipelineRecord } from '../hops/pipeline.js';
import type { Agenda } from './agenda.js';
import type { Compressor } from './compressor.js';
import type { Reporter } from '../../support/reporter.js';
import type { StationStore } from './station-store.js';
import type { Syncer } from './syncer.js';

/** What the stations of one writer share. */
export interface Services {
  readonly disk: Volume;
  readonly archiveDir: string | undefined;
  /** The thread that called `connect`. */
  readonly host: Holder;
  /** By consumer id. */
  readonly seats: Map<string, Seat>;
  readonly agenda: Pick<Agenda, 'add'>;
  readonly reporter: Reporter;
  readonly syncer: Syncer;
  readonly compressor: Compressor;
  /** Checked whenever a station has changed. */
  readonly conditions: Conditions;
  /** The stations that are holding frames back for want of room. */
  readonly fullStations: Set<StationStore>;
  /** Sends the receipts now, so that their producers work while the writer turns to the consumers. */
  sendReceipts(): void;
  /** Creates a missing station with the broker's defaults. */
  stationNamed(name: string): StationStore;
  saveStation(station: StationStore, pipeline: PipelineRecord): void;
  stationWithHandle(handle: number): StationStore | undefined;
}
