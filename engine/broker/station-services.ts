import type { ClientCalls } from '../protocol/calls.js';
import type { Agenda } from '../support/agenda.js';
import type { Channel } from '../support/channel.js';
import type { Conditions } from '../support/promises.js';
import type { Reporter } from '../support/reporter.js';
import type { Connections } from './connections.js';
import type { Isolation } from './groups/leases/isolation.js';
import type { Memberships } from './groups/memberships.js';

/** What the serving thread offers to every station, whatever the store. */
export interface StationServices {
  readonly agenda: Pick<Agenda, 'add'>;
  /** Checked whenever a station has changed. */
  readonly conditions: Conditions;
  readonly reporter: Reporter;
  readonly isolation: Isolation;
  readonly memberships: Memberships;
  readonly connections: Connections;
  /** To the thread that called `connect`. */
  readonly host: Pick<Channel<ClientCalls>, 'tell'>;
}
