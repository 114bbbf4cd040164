import type { ClientCalls, StationInfo } from '../protocol/calls.js';
import { droppedSharedMemory } from '../support/shared-garbage.js';
import type { Connection } from './connection.js';
import type { GrantedLease } from './groups/leases/granted-lease.js';
import type { Intake } from './intake/intake.js';
import { OwnerTable } from './intake/ring-owners.js';
import type { StationState } from './station-state.js';

export interface ServedStation {
  readonly state: StationState;
  readonly intake: Intake;
}

/** Every client thread of the broker, and what they are told of stations. */
export class Connections extends Set<Connection> {
  readonly owners: OwnerTable;

  constructor(stations: () => ServedStation[]) {
    super();
    this.owners = new OwnerTable(stations);
  }

  get leases(): GrantedLease[] {
    return [...this].flatMap(({ leases }) => leases.all);
  }

  broadcast<Name extends keyof ClientCalls>(name: Name, ...args: Parameters<ClientCalls[Name]>): void {
    for (const { channel, ownerId } of this) if (ownerId !== undefined) channel.tell(name, ...args);
  }

  /** Gives one client the station's rings, and returns its handle. Undefined if there is no such station any more. */
  introduce(
    { channel }: Connection,
    station: ServedStation | undefined,
    traits?: Pick<StationInfo, 'idsPickPartition' | 'maxPayloadBytes'>,
  ): number | undefined {
    if (!station || station.state.endedBy?.code === 'STATION_DESTROYED') return undefined;
    const { handle, name, settings, schemaId } = station.state;
    channel.tell('stationOpened', {
      handle,
      name,
      settings,
      schemaId,
      rings: station.intake.rings(this.owners),
      ...traits,
    });
    return handle;
  }

  /** Tells every thread, and has them free the station's shared memory. */
  announceDestroyed({ state, intake }: ServedStation, segmentBytes = 0): void {
    const sharedBytes = intake.sizeBytes + segmentBytes;
    this.broadcast('stationDestroyed', state.handle, sharedBytes);
    this.owners.forgetRings(intake.ringCount);
    droppedSharedMemory(sharedBytes);
  }
}
