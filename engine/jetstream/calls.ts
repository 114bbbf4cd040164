import type { SchemaInfo } from '../backend/pipeline.js';
import type { Connection } from '../serving/connection.js';
import { FUNCTIONS_GROUP } from '../serving/hops/pipeline-record.js';
import type { StorageCalls } from '../serving/protocol.js';
import type { SchemaRegistry } from '../serving/schema-registry.js';
import { clusterIdle } from './receiving/idleness.js';
import type { Relay } from './relay.js';
import { readPage } from './station/browse.js';
import type { ClusterStation } from './station/cluster-station.js';
import { deleteGroup, seekGroup } from './station/group-admin.js';
import { dropLetters, resendLetters } from './station/letters.js';
import { unsupported } from './station/limits.js';
import { changeSchemas } from './station/schemas.js';
import { clusterStatsOf } from './station/stats.js';
import { attachFunction, attachSink, detachFunction, detachSink } from './station/step-admin.js';

/** What the relay does for the calls about what is stored. */
export function clusterCalls(relay: Relay, connection: Connection): StorageCalls {
  const writable = (handle: number): ClusterStation => {
    relay.checkWritable();
    return relay.stationOf(handle);
  };
  const reading = <Answer>(
    handle: number,
    read: (station: ClusterStation) => Promise<Answer>,
  ): Promise<Answer> => {
    const station = relay.stationOf(handle);
    return station.ask(() => read(station));
  };
  const changing = (change: (registry: SchemaRegistry) => SchemaInfo): Promise<SchemaInfo> => {
    relay.checkWritable();
    return changeSchemas(relay.catalog, change);
  };

  return {
    idle: () => clusterIdle(relay),

    async openStation(name, settings) {
      relay.checkWritable();
      return relay.infoOf(await relay.openStation(name, settings));
    },
    async findStation(name) {
      const station = await relay.findStation(name);
      return station && relay.infoOf(station);
    },
    async stationNames() {
      await relay.catalog.refresh();
      return relay.stations.map(({ name }) => name).toSorted();
    },
    async destroyStation(name) {
      relay.checkWritable();
      const station = await relay.findStation(name);
      await station?.admin.destroy();
      return station !== undefined;
    },
    stats: (handle) => reading(handle, clusterStatsOf),
    read(handle, { partition, from, limit, archived }) {
      if (archived) throw unsupported('archived messages', 'it has no archive');
      return reading(handle, (station) => readPage(station, partition, from, limit));
    },
    update(handle, changes) {
      const { admin, name } = writable(handle);
      return admin.update(changes, (settings) => relay.checkSettings(name, settings));
    },
    purge: (handle) => writable(handle).admin.purge(),
    compact() {
      throw unsupported('compact()', 'it manages its own files');
    },
    destroy: (handle) => writable(handle).admin.destroy(),
    deleteGroup: (handle, name) => deleteGroup(writable(handle).admin, name),
    seekGroup: (handle, name, position, partition) =>
      seekGroup(writable(handle).admin, name, position, partition),
    deadLetters: (handle, after, limit) =>
      reading(handle, (station) => readPage(station, 'dead', after + 1, limit)),
    resendDeadLetters: (handle, ids) => resendLetters(writable(handle), ids),
    dropDeadLetters: (handle, ids) => dropLetters(writable(handle), ids),

    createSchema: (source) => changing((registry) => registry.create(source)),
    activateSchema: (name, version) => changing((registry) => registry.activate(name, version)),
    async schemas() {
      await relay.catalog.refresh();
      return relay.schemas.list();
    },
    attachFunction: (handle, definition) => attachFunction(writable(handle).admin, definition),
    detachFunction(handle, name) {
      const { admin, groups } = writable(handle);
      return detachFunction(admin, name, groups.get(FUNCTIONS_GROUP)?.hop?.error !== undefined);
    },
    attachSink: (handle, definition, fromBeginning) =>
      attachSink(writable(handle).admin, definition, fromBeginning),
    detachSink: (handle, name) => detachSink(writable(handle).admin, name),

    join: (handle, policy, start) => writable(handle).join(connection, policy, start),
  };
}
