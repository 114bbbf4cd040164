import type { SchemaInfo } from '../../backend/pipeline.js';
import { asBuffer } from '../../support/bytes.js';
import { steadyMs } from '../../support/clock.js';
import { ignore } from '../../support/deferred.js';
import { stationDestroyed } from '../../support/common-errors.js';
import { RingstationError } from '../../support/errors.js';
import { fromWire } from '../../support/wire-error.js';
import type { Seat } from '../dispatch/holder.js';
import { isIdle, settledFromNow } from '../dispatch/idleness.js';
import type { StationInfo, WriterCalls } from '../protocol.js';
import { readDeadLetters, readMessages } from '../station/browse.js';
import type { StationStore } from '../station/station-store.js';
import { statsOf } from '../station/stats.js';
import type { Connection } from './connection.js';
import type { Writer } from './writer.js';

/** What the writer does for each call from one thread. A call that gets no answer never throws. */
export function callsFrom(writer: Writer, connection: Connection): WriterCalls {
  const { leases, members } = connection;

  const stationOf = (handle: number): StationStore => {
    const station = writer.catalog.withHandle(handle);
    if (!station || station.endedBy) throw station?.endedBy ?? stationDestroyed();
    return station;
  };
  const seatOf = (consumerId: string): Seat => {
    const seat = writer.services.seats.get(consumerId);
    if (!seat) throw new RingstationError('CLOSED', 'The consumer was destroyed. Create a new one.');
    if (seat.group.endedBy) throw seat.group.endedBy;
    return seat;
  };
  const infoOf = ({ handle, name, settings, intake, schemaId }: StationStore): StationInfo => ({
    handle,
    name,
    settings,
    schemaId,
    rings: intake.rings(writer.owners),
  });
  const published = (schema: SchemaInfo): SchemaInfo => {
    for (const station of writer.catalog.stations) writer.catalog.publishSchema(station);
    return schema;
  };

  return {
    hello: () => writer.greet(connection),
    accept(port, poolToken) {
      writer.accept(
        port,
        poolToken === undefined ? undefined : () => connection.channel.tell('stuck', poolToken),
      );
    },
    liftCaps: () => writer.liftCaps(connection),
    async goodbye() {
      connection.release(false);
      await writer.catalog.journal?.save().catch(ignore);
    },
    shutDown: (timeoutMs) => writer.shutDown(timeoutMs),
    shutDownNow(done) {
      void writer
        .shutDown(0)
        .catch(ignore)
        .finally(() => {
          Atomics.store(done, 0, 1);
          Atomics.notify(done, 0);
        });
    },
    idle: () => writer.services.conditions.until(() => writer.catalog.stations.every(isIdle)),

    openStation: (name, settings) => infoOf(writer.openCatalog.findOrCreate(name, settings)),
    findStation(name) {
      const station = writer.openCatalog.find(name);
      return station && infoOf(station);
    },
    stationNames: () => writer.catalog.names,
    async stats(handle) {
      await writer.services.conditions.until(() =>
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
    destroy(handle) {
      const station = stationOf(handle);
      try {
        writer.catalog.destroy(station);
      } finally {
        if (station.endedBy) writer.broadcast('stationDestroyed', handle);
      }
      writer.owners.forgetRings(station.intake.ringCount);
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
    async attachSink(handle, definition, fromBeginning) {
      // A replay after a crash then starts no earlier than the new route does.
      await stationOf(handle).shelf.save();
      stationOf(handle).pipeline.attachSink(definition, fromBeginning);
    },
    async detachSink(handle, name) {
      stationOf(handle).pipeline.detachSink(name);
      await stationOf(handle).shelf.save();
    },
    reportHop(consumerId, error) {
      const { hop, station } = writer.services.seats.get(consumerId)?.group ?? {};
      if (hop && error && error !== hop.error)
        station!.warn(`hop ${hop.label}`, `Messages are waiting for "${hop.label}": ${error}`);
      if (hop) hop.error = error;
    },

    drain: (handle, partition) => writer.catalog.withHandle(handle)?.intake.drain(partition),
    largeFrame(handle, partition, ticket, frame) {
      const station = writer.catalog.withHandle(handle);
      if (station) connection.largeFrames.set(ticket, asBuffer(frame));
      station?.intake.drain(partition);
    },
    async room(handle, partition, ignoresGate) {
      const mayPass = (): boolean => ignoresGate || connection.ignoresCaps;
      await stationOf(handle).intake.room(partition, mayPass);
      return mayPass();
    },

    async join(handle, policy, start) {
      const station = stationOf(handle);
      const group = station.groups.get(policy.group) ?? station.groups.create(policy.group, start);
      group.adopt(policy);
      const seat = {
        group,
        policy,
        home: connection,
        paused: false,
        running: false,
        pull: { left: 0, endsAtMs: 0 },
      };
      group.seats.add(seat);
      connection.seats.add(seat);
      writer.services.seats.set(policy.consumerId, seat);
      // Consumers must be able to start on a full disk: they are what frees it. The journal keeps trying.
      await station.shelf.save().catch(ignore);
    },
    leave(consumerId) {
      const seat = writer.services.seats.get(consumerId);
      if (seat) connection.leave(seat);
    },
    setPaused(consumerId, paused) {
      const seat = seatOf(consumerId);
      seat.paused = paused;
      if (paused) for (const lease of seat.group.leases) if (lease.member.seat === seat) lease.revoke();
      seat.group.station.changed();
    },
    setRunning(consumerId, running) {
      const seat = writer.services.seats.get(consumerId);
      if (seat) seat.running = running;
      seat?.group.station.changed();
    },

    groupIdle: (consumerId) => writer.services.conditions.until(settledFromNow(seatOf(consumerId))),

    subscribe(id, consumerId, unit) {
      const seat = seatOf(consumerId);
      const member = { id, holder: connection, seat, unit };
      seat.group.adopt(seat.policy);
      seat.group.dispatcher.members.add(member);
      members.set(id, member);
    },
    unsubscribe(id) {
      const member = members.get(id);
      members.delete(id);
      member?.seat.group.dispatcher.remove(member);
    },
    claim(memberId, id, max, need, serial, immediate, maxBytes) {
      const member = members.get(memberId);
      member?.seat.group.dispatcher.claim(member, {
        id,
        max,
        need,
        serial,
        immediate,
        maxBytes,
        shortSinceMs: undefined,
      });
    },
    look: (id) => leases.get(id)?.harvest(),
    fail: (id, index, setback) => leases.get(id)?.fail(index, setback),
    extend: (id, index) => leases.get(id)?.deadlines.restart(index, steadyMs()),
    closeLease: (id, result) => leases.get(id)?.close(result),
    unreadable(id, error) {
      const lease = leases.get(id);
      if (!lease) return;
      const { group, member, partition, layoutVersion } = lease;
      lease.close();
      // If a segment has been compressed or deleted meanwhile, the member's next claim gets the new places.
      if (group.logOf(partition).segments.version === layoutVersion)
        group.dispatcher.metDamage(member, fromWire(error));
    },
  };
}
