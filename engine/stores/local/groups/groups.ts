import type { Hop } from '../../../broker/hops/hop.js';
import type { LocalGroup } from './local-group.js';

/** The groups that read a station's messages, its sinks among them, by name. */
export class Groups extends Map<string, LocalGroup> {
  /** The hop from the inputs into the station, once there has been a use for it. */
  entry: Hop<LocalGroup> | undefined;

  /** With the functions' group, which reads the inputs. */
  get all(): LocalGroup[] {
    return this.entry ? [this.entry.group, ...this.values()] : [...this.values()];
  }

  get hasFunctions(): boolean {
    const work = this.entry?.work;
    return work !== undefined && 'functions' in work && work.functions.some(({ until }) => !until);
  }
}
