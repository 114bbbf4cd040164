import { standInFor } from '../../frame/envelope.js';
import { FrameBuilder, ownsMemory } from '../../frame/frame-builder.js';
import type { ServingCalls } from '../../protocol/calls.js';
import type { Channel } from '../../support/channel.js';
import { ignore } from '../../support/promises.js';
import type { ClientStation } from '../station.js';
import type { PendingFrame } from './pending-frame.js';

export interface OutboxRoute {
  channel: Channel<ServingCalls>;
  station: ClientStation;
  partition: number;
  /** A handler's output passes a closed gate, so that the serving thread can see who waits for whom. */
  ignoresGate: boolean;
  /** The queue has grown, or with a negative number shrunk. */
  queued(sizeBytes: number): void;
}

/** In a burst, the serving thread is woken once for this much: waking it costs more than a frame does. */
const BURST_BYTES = 512 * 1024;

/** Stages messages for one partition, and puts their frames into its ring in order. */
export class Outbox {
  readonly builder = new FrameBuilder();
  /** The pending frame of the messages in the builder. */
  staged: PendingFrame | undefined;
  readonly #route: OutboxRoute;
  /** Frames that found no room, oldest first. */
  readonly #queue = new Map<PendingFrame, Buffer>();
  #isAwaitingRoom = false;
  #unannouncedBytes = 0;
  #ignoresGate: boolean;

  constructor(route: OutboxRoute) {
    this.#route = route;
    this.#ignoresGate = route.ignoresGate;
  }

  post(pending: PendingFrame, frame: Buffer): void {
    // The serving thread frees the ring without this thread's event loop, so a long synchronous burst keeps moving.
    this.#pump();
    if (this.#queue.size === 0 && this.#write(pending, frame)) return;
    this.#queue.set(pending, ownsMemory(frame) ? frame : Buffer.from(frame));
    this.#route.queued(frame.length);
    this.#awaitRoom();
  }

  /** Makes sure that the serving thread will look at what has been posted. */
  announce(): void {
    if (this.ringBell()) this.#route.channel.flush();
  }

  /** The same, but the call leaves with the channel's next flush. Returns whether there is one. */
  ringBell(): boolean {
    const { channel, station, partition } = this.#route;
    if (this.#unannouncedBytes === 0) return false;
    this.#unannouncedBytes = 0;
    if (!station.producerOf(partition)?.takeBell()) return false;
    channel.tell('drain', station.handle, partition);
    return true;
  }

  withdraw(pending: PendingFrame): void {
    const sizeBytes = this.#queue.get(pending)?.length;
    if (this.#queue.delete(pending)) this.#route.queued(-sizeBytes!);
  }

  #pump(): void {
    for (const [pending, frame] of this.#queue) {
      const sizeBytes = frame.length;
      if (!this.#write(pending, frame)) return this.#awaitRoom();
      this.#queue.delete(pending);
      this.#route.queued(-sizeBytes);
    }
  }

  #awaitRoom(): void {
    this.announce();
    if (this.#isAwaitingRoom) return;
    this.#isAwaitingRoom = true;
    const { channel, station, partition } = this.#route;
    // A refusal means that the station or the broker has ended, which fails its frames by itself.
    channel.ask('room', station.handle, partition, this.#ignoresGate).then((ignoresGate) => {
      this.#isAwaitingRoom = false;
      this.#ignoresGate = ignoresGate;
      this.#pump();
      this.announce();
    }, ignore);
  }

  #write(pending: PendingFrame, frame: Buffer): boolean {
    const { channel, station, partition } = this.#route;
    const ring = station.producerOf(partition);
    if (!ring || (!this.#ignoresGate && ring.isGated)) return false;
    const sizeBytes = frame.length;
    const isLarge = sizeBytes > ring.maxRecordBytes;
    // A stand-in takes a quarter of the ring, which bounds how many large frames are on their way.
    const reservation = ring.reserve(isLarge ? ring.maxRecordBytes / 2 : sizeBytes);
    if (!reservation) return false;

    const record = isLarge ? standInFor(frame) : frame;
    if (isLarge) {
      const moved = ownsMemory(frame) ? frame : new Uint8Array(frame);
      channel
        .transfer(moved.buffer as ArrayBuffer)
        .tell('largeFrame', station.handle, partition, pending.ticket, moved);
      channel.flush();
    }
    pending.isSent = true;
    this.#unannouncedBytes += sizeBytes;
    const holdsOthersUp = ring.commit(reservation, record);
    if (holdsOthersUp || this.#unannouncedBytes >= Math.min(BURST_BYTES, ring.maxRecordBytes / 2))
      this.announce();
    return true;
  }
}
