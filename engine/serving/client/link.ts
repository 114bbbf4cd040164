import type { MessagePort } from 'node:worker_threads';
import type { GroupEvents, PoolThreadWatch } from '../../backend/backend.js';
import type { HopListener, HopOrder } from '../../backend/pipeline.js';
import { Frame } from '../../frame/frame.js';
import { letterAt } from '../../frame/letter-note.js';
import { asBuffer } from '../../support/bytes.js';
import { Channel } from '../../support/channel.js';
import { brokerClosed, stationDestroyed } from '../../support/common-errors.js';
import { ignore } from '../../support/deferred.js';
import { RingstationError } from '../../support/errors.js';
import { droppedSharedMemory } from '../../support/shared-garbage.js';
import { fromWire } from '../../support/wire-error.js';
import { LastSource } from '../last-source.js';
import type { AuthorityCalls, ClientCalls } from '../protocol.js';
import type { RingOutlet } from './outlet.js';
import type { Parcel } from './parcel.js';
import { dropKeptBlocks } from './span-reader.js';
import { StationLink } from './station-link.js';
import type { MemberSubscription } from './subscription.js';

export type Warn = ClientCalls['warn'];

export const frameOf = (bytes: Uint8Array): Frame => new Frame(asBuffer(bytes));

/** One thread's line to the serving thread. It passes what it hears to whichever object waits for it. */
export class Link {
  readonly channel: Channel<AuthorityCalls>;
  readonly stations = new Map<number, StationLink>();
  readonly parcels = new Map<number, Parcel>();
  readonly busyOutlets = new Set<RingOutlet>();
  readonly subscriptions = new Map<number, MemberSubscription>();
  /** Hears of each open lease's overdue messages. */
  readonly leases = new Map<number, (indexes: number[]) => void>();
  readonly cardSlabs: SharedArrayBuffer[] = [];
  readonly groupEvents = new Map<string, GroupEvents>();
  readonly poolThreads = new Map<number, PoolThreadWatch>();
  /** Some hops are announced before anyone listens. */
  readonly hops = new Map<string, [order: HopOrder, hasWork: boolean]>();
  hopListener: HopListener | undefined;
  schemaPort: MessagePort | undefined;
  ownerId = 0;
  lastTicket = 0;
  isUp = true;
  endedBy: RingstationError | undefined;

  constructor(port: MessagePort, warn: Warn) {
    const lastSource = new LastSource();
    const calls: ClientCalls = {
      warn,
      ping: ignore,
      finish: () => this.refuseNewMessages(),
      ended: (reason) => this.end(fromWire(reason)),
      connected: (isUp) => void (this.isUp = isUp),
      stuck: (token) => this.poolThreads.get(token)?.onStuck(),
      poolThreadEnded: (token, consumerIds) => {
        this.poolThreads.get(token)?.onEnded(consumerIds);
        this.poolThreads.delete(token);
      },
      stationOpened: (info) => {
        const known = this.stations.get(info.handle);
        if (known) known.settings = info.settings;
        else this.stations.set(info.handle, new StationLink(info, this.ownerId));
      },
      stationChanged: (handle, settings) => {
        const station = this.stations.get(handle);
        if (station) station.settings = settings;
      },
      stationDestroyed: (handle, sharedBytes) => {
        const station = this.stations.get(handle);
        if (!station) return;
        this.#endStation(station, stationDestroyed(station.name));
        droppedSharedMemory(sharedBytes);
      },
      stored: (ticket, fromRow, toRow, sequence) =>
        this.parcels.get(ticket)?.stored(fromRow, toRow, sequence),
      sifted: (ticket, fromRow, sequences, duplicateIn) =>
        this.parcels.get(ticket)?.sifted(fromRow, sequences, duplicateIn),
      refused: (ticket, fromRow, toRow, error) =>
        this.parcels.get(ticket)?.refused(fromRow, toRow, fromWire(error)),
      schemaPort: (schemaPort) => void (this.schemaPort = schemaPort),
      hopChanged: (order, hasWork) => {
        this.hops.set(order.consumerId, [order, hasWork]);
        this.hopListener?.changed(order, hasWork);
      },
      hopEnded: (consumerId) => {
        this.hops.delete(consumerId);
        this.hopListener?.ended(consumerId);
      },
      cardSlab: (slab) => void this.cardSlabs.push(slab),
      grant: (member, claimId, leases) => {
        lastSource.restoreTo(leases);
        const subscription = this.subscriptions.get(member);
        if (subscription) subscription.receive(claimId, leases);
        else for (const { id } of leases) this.channel.tell('closeLease', id);
      },
      overdue: (lease, indexes) => this.leases.get(lease)?.(indexes),
      memberEnded: (member, error) => this.subscriptions.get(member)?.options.ended(fromWire(error)),
      groupEnded: (consumerId, error) => this.groupEvents.get(consumerId)?.ended(fromWire(error)),
      deadLetter: (consumerId, bytes, row) =>
        this.groupEvents.get(consumerId)?.deadLetter(letterAt(frameOf(bytes), row)),
    };
    this.channel = new Channel(port, calls, () => {
      const message =
        'The log writer thread has stopped. What was confirmed is safe: connect again to go on.';
      this.end(new RingstationError('WRITER_DIED', message));
      return this.endedBy!;
    });
  }

  /** Resolves when every message that this thread has accepted has its outcome. */
  async drained(): Promise<void> {
    await Promise.all(Array.from(this.busyOutlets, (outlet) => outlet.drained()));
  }

  /** The same, having made sure that no more are accepted. */
  refuseNewMessages(): Promise<void> {
    for (const station of this.stations.values()) station.endedBy ??= brokerClosed();
    return this.drained();
  }

  end(reason: RingstationError): void {
    if (this.endedBy) return;
    this.endedBy = reason;
    this.channel.close(reason);
    dropKeptBlocks();
    for (const station of this.stations.values()) this.#endStation(station, reason);
    for (const consumerId of this.hops.keys()) this.hopListener?.ended(consumerId);
    for (const { onEnded } of this.poolThreads.values()) onEnded([]);
    for (const { options } of this.subscriptions.values()) options.ended(reason);
    for (const events of this.groupEvents.values()) events.ended(reason);
  }

  #endStation(station: StationLink, reason: RingstationError): void {
    this.stations.delete(station.handle);
    for (const outlet of this.busyOutlets) if (outlet.station === station) outlet.abandon(reason);
    station.end(reason);
  }
}
