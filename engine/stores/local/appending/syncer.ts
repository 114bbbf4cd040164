import type { StationServices } from '../../../broker/station-services.js';
import type { FrameFile } from '../../../log/frame-file.js';
import type { WriteAheadLog } from '../../../log/wal/write-ahead-log.js';
import { sumOf } from '../../../support/collections.js';
import { ignore } from '../../../support/promises.js';

const SMALL_BYTES = 256 * 1024;
const FAST_SYNC_MS = 1;
/** Up to here, a file that comes alone is synced at once. Beyond, it waits for company in the write-ahead log. */
const MAX_LONE_SYNCS = 2;

/** A station with something to commit. */
export interface Committing {
  filesToSync(): FrameFile[];
  /** Ends a batch. The result is to be called once the files are durable, or with the reason why they are not. */
  begin(): (failure?: unknown) => void;
}

interface Commit {
  finish(failure?: unknown): void;
  logged: FrameFile[];
  direct: FrameFile[];
}

const syncEach = (files: FrameFile[]): Promise<unknown> =>
  Promise.all(files.map((file) => file.syncInBackground()));

/** Commits all stations in rounds. The small writes of a round share one sync, through the write-ahead log. */
export class Syncer {
  readonly #services: Pick<StationServices, 'agenda' | 'connections'>;
  readonly #wal: WriteAheadLog | undefined;
  readonly #waiting = new Set<Committing>();
  #directCommits = 0;
  #smallSyncMs = 0;

  constructor(services: Pick<StationServices, 'agenda' | 'connections'>, wal: WriteAheadLog | undefined) {
    this.#services = services;
    this.#wal = wal;
  }

  request(station: Committing): void {
    this.#waiting.add(station);
    this.#services.agenda.add(this.#round);
  }

  readonly #round = (): void => {
    const commits = this.#begin();
    const logged = commits.flatMap((commit) => commit.logged);
    const direct = commits.flatMap((commit) => commit.direct);
    const wal = this.#wal;
    const isSmall =
      (logged.length > 0 ? direct.length === 0 : direct.length === 1) &&
      sumOf([...logged, ...direct], (file) => file.unsyncedBytes) <= SMALL_BYTES &&
      this.#directCommits === 0 &&
      !wal!.isSyncing &&
      !wal!.isCheckpointing;
    const startedAtMs = performance.now();
    const measure = (): void => {
      if (isSmall) this.#smallSyncMs += (performance.now() - startedAtMs - this.#smallSyncMs) / 8;
    };
    // On this thread, a sync saves two thread switches. But consumers get no leases meanwhile, so it must be short.
    if (isSmall && this.#smallSyncMs <= FAST_SYNC_MS) this.#syncHere(commits, logged, measure);
    else this.#syncInBackground(commits, logged, measure);
    this.#flush();
  };

  /** Stations whose writes would go through the write-ahead log stay behind while that is syncing. */
  #begin(): Commit[] {
    const waiting = [...this.#waiting].map((station) => ({ station, files: station.filesToSync() }));
    const isShared = sumOf(waiting, ({ files }) => files.length) > 1 || this.#directCommits >= MAX_LONE_SYNCS;
    const commits: Commit[] = [];
    for (const { station, files } of waiting) {
      const logged = isShared ? files.filter((file) => this.#wal!.admits(file)) : [];
      if (logged.length > 0 && this.#wal!.isSyncing) continue;
      this.#waiting.delete(station);
      commits.push({
        finish: station.begin(),
        logged,
        direct: files.filter((file) => !logged.includes(file)),
      });
    }
    return commits;
  }

  #syncHere(commits: Commit[], logged: FrameFile[], measure: () => void): void {
    const isLogged = logged.length === 0 || this.#wal!.sync(logged);
    const failures = commits.map((commit) => {
      try {
        for (const file of isLogged ? commit.direct : commit.logged) file.sync();
        return undefined;
      } catch (error) {
        return error;
      }
    });
    measure();
    commits.forEach((commit, index) => commit.finish(failures[index]));
  }

  #syncInBackground(commits: Commit[], logged: FrameFile[], measure: () => void): void {
    const logging = logged.length > 0 ? this.#wal!.syncInBackground(logged) : undefined;
    const onlyLogged = commits.filter((commit) => commit.direct.length === 0 && commit.logged.length > 0);
    void logging?.then((isLogged) => {
      measure();
      for (const commit of onlyLogged) {
        if (isLogged) commit.finish();
        else void this.#finishAfter(commit, syncEach(commit.logged));
      }
      this.#flush();
      if (this.#waiting.size > 0) this.#services.agenda.add(this.#round);
    });
    for (const commit of commits) {
      if (commit.direct.length === 0) continue;
      const rest =
        commit.logged.length > 0 && logging!.then((isLogged) => isLogged || syncEach(commit.logged));
      void this.#finishAfter(commit, Promise.all([syncEach(commit.direct).then(measure), rest]));
    }
    for (const commit of commits) if (commit.direct.length + commit.logged.length === 0) commit.finish();
  }

  async #finishAfter(commit: Commit, syncing: Promise<unknown>): Promise<void> {
    this.#directCommits++;
    const failure = await syncing.then(ignore, (error: unknown) => error);
    this.#directCommits--;
    commit.finish(failure);
    this.#flush();
  }

  /** Now, so that the producers work while this thread turns to the consumers. */
  #flush(): void {
    for (const { channel } of this.#services.connections) channel.flush();
  }
}
