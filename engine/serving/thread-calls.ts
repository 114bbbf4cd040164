import { asBuffer } from '../support/bytes.js';
import { steadyMs } from '../support/clock.js';
import { ignore } from '../support/deferred.js';
import { RingstationError } from '../support/errors.js';
import { fromWire } from '../support/wire-error.js';
import type { Authority } from './authority.js';
import type { Connection } from './connection.js';
import type { Seat } from './dispatch/holder.js';
import type { ThreadCalls } from './protocol.js';

/** Answers the calls that concern threads, rings and leases. A call that gets no answer never throws. */
export function threadCalls(authority: Authority, connection: Connection): ThreadCalls {
  const { leases, members } = connection;
  const seatOf = (consumerId: string): Seat => {
    const seat = authority.seats.get(consumerId);
    if (!seat) throw new RingstationError('CLOSED', 'The consumer was destroyed. Create a new one.');
    if (seat.group.endedBy) throw seat.group.endedBy;
    return seat;
  };

  return {
    hello: () => authority.greet(connection),
    accept(port, poolToken) {
      authority.accept(
        port,
        poolToken === undefined ? undefined : () => connection.channel.tell('stuck', poolToken),
      );
    },
    liftCaps: () => authority.liftCaps(connection),
    async goodbye() {
      connection.release(false);
      await authority.saveProgress().catch(ignore);
    },
    shutDown: (timeoutMs) => authority.shutDown(timeoutMs),
    shutDownNow(done) {
      void authority
        .shutDown(0)
        .catch(ignore)
        .finally(() => {
          Atomics.store(done, 0, 1);
          Atomics.notify(done, 0);
        });
    },
    reportHop(consumerId, error) {
      const { hop, station } = authority.seats.get(consumerId)?.group ?? {};
      if (hop && error && error !== hop.error)
        station!.warn(`hop ${hop.label}`, `Messages are waiting for "${hop.label}": ${error}`);
      hop?.setError(error);
    },

    drain: (handle, partition) => authority.stationWithHandle(handle)?.intake.drain(partition),
    largeFrame(handle, partition, ticket, frame) {
      const station = authority.stationWithHandle(handle);
      if (station) connection.largeFrames.set(ticket, asBuffer(frame));
      station?.intake.drain(partition);
    },
    async room(handle, partition, ignoresGate) {
      const mayPass = (): boolean => ignoresGate || connection.ignoresCaps;
      await authority.stationOf(handle).intake.room(partition, mayPass);
      return mayPass();
    },

    leave(consumerId) {
      const seat = authority.seats.get(consumerId);
      if (seat) connection.leave(seat);
    },
    setPaused(consumerId, paused) {
      const seat = seatOf(consumerId);
      seat.paused = paused;
      if (paused) for (const lease of seat.group.leases) if (lease.member.seat === seat) lease.revoke();
      seat.group.station.changed();
    },
    setRunning(consumerId, running) {
      const seat = authority.seats.get(consumerId);
      if (seat) seat.running = running;
      seat?.group.station.changed();
    },

    groupIdle: (consumerId) => seatOf(consumerId).group.idle(seatOf(consumerId)),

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
      member?.seat.group.claim(member, {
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
      if (group.logOf(partition).layoutVersion === layoutVersion)
        group.dispatcher.metDamage(member, fromWire(error));
    },
  };
}
