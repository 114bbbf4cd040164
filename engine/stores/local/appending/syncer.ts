import type { FrameFile } from '../../../log/frame-file.js';

const SMALL_BYTES = 256 * 1024;
const FAST_SYNC_MS = 1;

/**
 * Chooses where a sync runs. On the writer's own thread it saves two thread switches, which matters to a
 * lone awaited message. But consumers get no new leases meanwhile, so that is kept for short syncs.
 */
export class Syncer {
  /** Stations that have something to sync, or are syncing. */
  busyStations = 0;
  #smallSyncMs = 0;

  /** Returns nothing if the files are synced already. */
  sync(files: FrameFile[]): Promise<void> | undefined {
    const isSmall = files.length === 1 && files[0]!.unsyncedBytes <= SMALL_BYTES && this.busyStations === 1;
    const startedAtMs = performance.now();
    const measure = (): void => {
      if (isSmall) this.#smallSyncMs += (performance.now() - startedAtMs - this.#smallSyncMs) / 8;
    };
    if (!isSmall || this.#smallSyncMs > FAST_SYNC_MS) {
      return Promise.all(files.map((file) => file.syncInBackground())).then(measure);
    }
    files[0]!.sync();
    measure();
    return undefined;
  }
}
