import type { StationSettings } from '../protocol/settings.js';
import type { Agenda } from '../support/agenda.js';
import type { RingstationError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';

/** What every part of a station may know of it, whatever the store. It leads to none of the parts. */
export class StationState {
  readonly #reporter: Reporter;
  readonly handle: number;
  /** Tells this station's saved state from that of an earlier one with its name. */
  readonly id: string;
  readonly name: string;
  /** Shared with every producer: the id of the schema version in force. */
  readonly schemaId = new Int32Array(new SharedArrayBuffer(4));
  /** Has the station look at all its work again, once the serving thread has heard what is waiting. */
  readonly changed: () => void;
  settings: StationSettings;
  endedBy: RingstationError | undefined;

  constructor(
    { handle, id, name, settings }: Pick<StationState, 'handle' | 'id' | 'name' | 'settings'>,
    { agenda, reporter }: { agenda: Pick<Agenda, 'add'>; reporter: Reporter },
    react: () => void,
  ) {
    this.#reporter = reporter;
    this.handle = handle;
    this.id = id;
    this.name = name;
    this.settings = settings;
    this.changed = () => agenda.add(react);
  }

  warn(event: string, message: string): void {
    this.report({ event }, 1, () => `: ${message}`);
  }

  /** `describe` gives what follows the station's name, for a count that may sum up several reports. */
  report(
    { event, group }: { event: string; group?: string },
    count: number,
    describe: (total: number) => string,
  ): void {
    const fields = { event, station: this.name, ...(group !== undefined && { group }) };
    this.#reporter.count(fields, count, (total) => `Station "${this.name}"${describe(total)}`);
  }
}
