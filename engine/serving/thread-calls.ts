import { defaultAckTimeMs } from '../backend/settings.js';
import { asBuffer } from '../support/bytes.js';
import { ignore } from '../support/deferred.js';
import { RingstationError } from '../support/errors.js';
import { fromWire } from '../support/wire-error.js';
import type { Authority } from './authority.js';
import type { Connection } from './connection.js';
import { releaseSuspects } from './dispatch/blame.js';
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
        poolToken === undefined
          ? undefined
          : {
              onStuck: () => connection.channel.tell('stuck', poolToken),
              onEnded: (consumerIds) => connection.channel.tell('poolThreadEnded', poolToken, consumerIds),
            },
      );
    },
    liftCaps: (timeoutMs) => authority.liftCaps(connection, timeoutMs),
    async goodbye() {
      connection.release();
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
    finishWork: (timeoutMs) => authority.finishWork(timeoutMs),
    exiting: (isOutOfWork) => authority.noteExit(connection, isOutOfWork),
    reportFault(consumerId, error) {
      const seat = authority.seats.get(consumerId);
      if (!seat) return;
      const { hop, station } = seat.group;
      if (hop && error && error !== hop.error)
        station.warn(`hop ${hop.label}`, `Messages are waiting for "${hop.label}": ${error}`);
      seat.error = error;
      hop?.setError(error);
      station.changed();
    },
    reportSharedThread: () => void (connection.isShared = true),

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
    setActivity(consumerId, activity) {
      const seat = authority.seats.get(consumerId);
      if (!seat) return;
      seat.running = activity === 'running';
      seat.isStopped = activity === 'stopped';
      if (seat.isStopped) seat.error = undefined;
      if (seat.isStopped) releaseSuspects(seat);
      seat.group.station.changed();
    },

    groupIdle: (consumerId) => seatOf(consumerId).group.idle(seatOf(consumerId)),

    subscribe(id, { consumerId, ...terms }) {
      const seat = seatOf(consumerId);
      const maxAckTimeMs = seat.policy.maxAckTimeMs ?? defaultAckTimeMs(terms.acksOnReturn);
      const member = { ...terms, id, holder: connection, seat, maxAckTimeMs };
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
    ackLate: (id, index) => connection.lateAcks.take(`${id}/${index}`)?.(),
    extend: (id, index) => connection.watchdog.extend(id, index),
    closeLease: (id, result) => leases.get(id)?.close(result),
    unreadable(id, error) {
      const lease = leases.get(id);
      if (!lease) return;
      const { group, member, partition, layoutVersion } = lease;
      lease.close();
      // If a segment has been compressed or deleted meanwhile, the member's next claim gets the new places.
      if (group.logOf(partition).layoutVersion === layoutVersion)
        group.dispatcher.metUnreadable(member, fromWire(error));
    },
  };
}
