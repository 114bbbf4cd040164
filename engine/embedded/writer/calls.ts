import type { SchemaInfo } from '../../backend/pipeline.js';
import type { Connection } from '../../serving/connection.js';
import type { StorageCalls } from '../../serving/protocol.js';
import { ignore } from '../../support/deferred.js';
import { isIdle } from '../groups/idleness.js';
import { readDeadLetters, readMessages } from '../station/browse.js';
import type { StationStore } from '../station/station-store.js';
import { statsOf } from '../station/stats.js';
import type { Writer } from './writer.js';

/** What the writer does for the calls about what is stored. */
export function storageCalls(writer: Writer, connection: Connection): StorageCalls {
  const stationOf = (handle: number): StationStore => writer.stationOf(handle);
  const published = (schema: SchemaInfo): SchemaInfo => {
    for (const station of writer.catalog.stations) writer.catalog.publishSchema(station);
    return schema;
  };
  const destroy = (station: StationStore): void => {
    try {
      writer.catalog.destroy(station);
    } finally {
      if (station.endedBy) writer.announceDestroyed(station, station.slabBytes);
    }
  };

  return {
    idle: () => writer.conditions.until(() => writer.catalog.stations.every(isIdle)),

    openStation: (name, settings) => writer.infoOf(writer.openCatalog.findOrCreate(name, settings)),
    findStation(name) {
      const station = writer.openCatalog.find(name);
      return station && writer.infoOf(station);
    },
    stationNames: () => writer.catalog.names,
    async stats(handle) {
      await writer.conditions.until(() =>
        stationOf(handle).partitions.every(({ delayed }) => !delayed.isScanning),
      );
      return statsOf(stationOf(handle));
    },
    read: (handle, request) => readMessages(stationOf(handle), request),
    async update(handle, changes) {
      const station = stationOf(handle);
      writer.catalog.update(station, changes);
      writer.broadcast('stationChanged', handle, station.settings);
      await station.shelf.save();
    },
    purge: (handle) => stationOf(handle).purge(),
    compact: (handle) => stationOf(handle).housekeeping.compact(),
    destroy: (handle) => destroy(stationOf(handle)),
    destroyStation(name) {
      if (writer.openCatalog.destroyUnopenable(name)) return true;
      const station = writer.catalog.find(name);
      if (station) destroy(station);
      return station !== undefined;
    },
    async deleteGroup(handle, name) {
      const station = stationOf(handle);
      station.groups.remove(station.groups.named(name));
      await station.shelf.save();
    },
    async seekGroup(handle, name, position, partition) {
      const station = stationOf(handle);
      station.groups.named(name).seek(position, partition);
      await station.shelf.save();
    },
    deadLetters: (handle, after, limit) => readDeadLetters(stationOf(handle), after, limit),
    resendDeadLetters: (handle, ids) => stationOf(handle).letters.resend(ids),
    dropDeadLetters: (handle, ids) => stationOf(handle).letters.drop(ids),

    createSchema: (source) => published(writer.openCatalog.schemas.create(source)),
    activateSchema: (name, version) => published(writer.openCatalog.schemas.activate(name, version)),
    schemas: () => writer.catalog.schemas.list(),
    attachFunction: (handle, definition) => stationOf(handle).pipeline.attachFunction(definition),
    detachFunction: (handle, name) => stationOf(handle).pipeline.detachFunction(name),
    attachSink: (handle, definition, fromBeginning) =>
      stationOf(handle).pipeline.attachSink(definition, fromBeginning),
    async detachSink(handle, name) {
      stationOf(handle).pipeline.detachSink(name);
      await stationOf(handle).shelf.save();
    },
    async join(handle, policy, start) {
      const station = stationOf(handle);
      const group = station.groups.get(policy.group) ?? station.groups.create(policy.group, start);
      connection.join(group, policy);
      // Consumers must be able to start on a full disk: they are what frees it. The journal keeps trying.
      await station.shelf.save().catch(ignore);
    },
  };
}
