import { StationState } from '../../../broker/station-state.js';
import type { JournalSection } from '../../../log/journal.js';
import { messageOf } from '../../../support/thrown.js';

/** Adds a station's place in the journal, and the faults of the work that it does by itself. */
export class LocalState extends StationState {
  /** What has failed and not succeeded since, by the kind of work. */
  readonly #faults = new Map<string, string>();
  readonly journal: JournalSection;

  constructor(journal: JournalSection, ...state: ConstructorParameters<typeof StationState>) {
    super(...state);
    this.journal = journal;
  }

  get oldestFault(): string | undefined {
    return this.#faults.values().next().value;
  }

  /** Runs work that nobody is waiting for. A failure is reported, and gives undefined. */
  attempt<Result>(event: string, work: () => Result): Result | undefined {
    try {
      const result = work();
      this.clearFault(event);
      return result;
    } catch (error) {
      this.reportFault(event, messageOf(error));
      return undefined;
    }
  }

  /** Logs it, and shows it in the stats until it is cleared. */
  reportFault(event: string, message: string): void {
    this.#faults.set(event, message);
    this.warn(event, message);
  }

  clearFault(event: string): void {
    if (this.#faults.size > 0) this.#faults.delete(event);
  }
}

/** A part of a station. `Parts` lists the others that it works with, and it can reach no more. */
export abstract class StationPart<Parts> {
  protected readonly station: LocalState;
  protected readonly parts: Parts;

  constructor(station: LocalState, parts: Parts) {
    this.station = station;
    this.parts = parts;
  }
}
