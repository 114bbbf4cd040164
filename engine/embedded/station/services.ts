import type { NO_RESERVE } from '../../log/reserve.js';
import type { Volume } from '../../log/volume.js';
import type { ThreadServices } from '../../serving/authority.js';
import type { PipelineRecord } from '../../serving/hops/pipeline-record.js';
import type { Compressor } from './compressor.js';
import type { StationStore } from './station-store.js';
import type { Syncer } from './syncer.js';

/** What the stations of one writer share. */
export interface Services extends ThreadServices {
  readonly disk: Volume;
  readonly archiveDir: string | undefined;
  readonly reserve: typeof NO_RESERVE;
  /** Why the groups' progress cannot be saved at the moment. */
  readonly journalError: string | undefined;
  readonly syncer: Syncer;
  readonly compressor: Compressor;
  /** The stations that are holding frames back for want of room. */
  readonly fullStations: Set<StationStore>;
  /** Sends the receipts now, so that their producers work while the writer turns to the consumers. */
  sendReceipts(): void;
  /** Creates a missing station with the broker's defaults. */
  stationNamed(name: string): StationStore;
  /** Whether the source of a stamp may copy again. */
  isLiveSource(source: string): boolean;
  saveStation(station: StationStore, pipeline: PipelineRecord): void;
  stationWithHandle(handle: number): StationStore | undefined;
}
