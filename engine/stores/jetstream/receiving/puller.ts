import { createInbox, type Msg, type Subscription } from '@nats-io/transport-node';
import { Deferred, ignore } from '../../../support/promises.js';
import { Alarm, steadyMs, within } from '../../../support/time.js';
import { ACK_WAIT_MS, nanosOf } from '../server/consumers.js';
import { plainOf, timeSentOf, type PlainMessage } from '../server/plain-message.js';
import type { Server } from '../server/server.js';
import type { Faults } from '../station/faults.js';

/** A message that JetStream has given to this process. */
export interface Delivery {
  readonly sequence: number;
  readonly timeMs: number;
  /** Whether any process has had it before. The server also counts messages that were handed back unseen. */
  readonly isRepeat: boolean;
  readonly message: PlainMessage;
  /** Where its ack goes. */
  reply: string;
  /** The server has its ack already. */
  isAcked: boolean;
  /** Resolves to where its failures are recorded, if it has had any. */
  failureId: Promise<number | undefined> | undefined;
}

export const MAX_PULL = 1024;
const PULL_BYTES = 4 * 1024 * 1024;
/** What the server counts beside a payload, at a guess. */
const HEADER_BYTES = 512;
const PULL_MS = 2000;
const RETRY_MS = 200;
/** A seek, a deletion or a change of leader makes pulls fail for less than this. */
const MOMENT_MS = 2000;
const HEARTBEAT_MS = ACK_WAIT_MS / 4;

/** Takes messages from one durable consumer, and keeps them for this process until they are acked or handed back. */
export class Puller {
  readonly stream: string;
  readonly consumer: string;
  /** By sequence. */
  readonly held = new Map<number, Delivery>();
  heldBytes = 0;
  readonly #server: Server;
  readonly #arrived: (delivery: Delivery) => void;
  readonly #pulls = new Set<Subscription>();
  readonly #alarm = new Alarm(() => this.#beat());
  #heldAtLastBeat: Delivery[] = [];
  /** The largest message of the last pull that brought any. */
  #largestBytes: number | undefined;
  /** Set while the server may still list a pull that has been stopped. */
  #stopping: Promise<void> | undefined;
  /** Lowered when the server names its max_request_batch. */
  #maxBatch = MAX_PULL;
  #failingSinceMs: number | undefined;
  readonly #faults: Faults | undefined;

  constructor(
    server: Server,
    stream: string,
    consumer: string,
    arrived: (delivery: Delivery) => void,
    faults?: Faults,
  ) {
    this.#faults = faults;
    this.#server = server;
    this.stream = stream;
    this.consumer = consumer;
    this.#arrived = arrived;
  }

  get isPulling(): boolean {
    return this.#pulls.size > 0;
  }

  holds(delivery: Delivery): boolean {
    return this.held.get(delivery.sequence) === delivery;
  }

  /** Resolves when `count` have come, or no more will. With `waits`, the server sends them as they are produced. */
  async pull(count: number, waits: boolean): Promise<void> {
    const isFirst = this.#largestBytes === undefined;
    const maxBatch = this.#maxBatch;
    // A redelivery that does not fit a pull's bytes meets the fault in `stopPulling`, so the count keeps within them.
    const fitting = Math.ceil(PULL_BYTES / (this.#largestBytes ?? this.#server.maxPayloadBytes));
    const batch = Math.min(count, maxBatch, fitting);
    const received = await this.#request(batch, waits);
    const isCutShort = received === batch ? isFirst || batch === maxBatch : this.#maxBatch < maxBatch;
    const rest = Math.min(count, MAX_PULL) - received;
    if (isCutShort && !waits && rest > 0) await this.pull(rest, false);
  }

  /** Resolves to how many came. */
  #request(batch: number, waits: boolean): Promise<number> {
    const server = this.#server;
    // Resolving would make the caller pull again at once, for ever.
    if (server.connection.isClosed()) return new Promise(ignore);
    const finished = new Deferred<number>();
    // A pull is lost without a word when its server or leader dies.
    const alarm = new Alarm(() => {
      subscription.unsubscribe();
      this.#pulls.delete(subscription);
      finished.resolve(received);
    }).ringWithin(server.isUp ? PULL_MS + 1000 : RETRY_MS);
    let [received, expected, largestBytes] = [0, batch, 1];
    const subscription = server.connection.subscribe(createInbox(), {
      callback: (error, message) => {
        if (error) return this.#failed(error.message);
        if (message.reply) {
          this.#recovered();
          this.#largestBytes = largestBytes = Math.max(largestBytes, message.data.length + HEADER_BYTES);
          this.#receive(message);
          received++;
        } else if (this.#isOrdinaryEnd(message)) {
          // A replicated consumer sends a message only once its delivery is on record, so the end may come first.
          expected = batch - Number(message.headers!.get('Nats-Pending-Messages') || batch);
        } else alarm.ringWithin(RETRY_MS);
        if (received >= expected) alarm.ringNow();
      },
    });
    this.#pulls.add(subscription);
    const request = {
      batch,
      max_bytes: PULL_BYTES + server.maxPayloadBytes,
      ...(waits ? { expires: nanosOf(PULL_MS) } : { no_wait: true }),
    };
    server.tell(
      `${server.apiPrefix}.CONSUMER.MSG.NEXT.${this.stream}.${this.consumer}`,
      JSON.stringify(request),
      subscription.getSubject(),
    );
    return finished.promise;
  }

  /** Resolves once the messages that were on their way have arrived, and the server has forgotten the pulls. */
  async stopPulling(): Promise<void> {
    this.#recovered();
    const drained = Array.from(this.#pulls, (subscription) => subscription.drain().catch(ignore));
    this.#pulls.clear();
    if (drained.length > 0) {
      // JetStream 2.9.10 answers a redelivery into a stopped pull by repeating its last message, acked or not, and
      // holding the redelivery back. Asking about the consumer makes it drop such pulls.
      const forgotten = Promise.all([this.#stopping, ...drained])
        .then(() => this.#server.manager.consumers.info(this.stream, this.consumer))
        .catch(ignore);
      const stopping: Promise<void> = within(1000, forgotten).then(() => {
        if (this.#stopping === stopping) this.#stopping = undefined;
      });
      this.#stopping = stopping;
    }
    await this.#stopping;
  }

  ack(delivery: Delivery): void {
    if (this.#release(delivery) && !delivery.isAcked) this.#server.tell(delivery.reply, '+ACK');
  }

  /** The message stays held here, and no process gets it again. */
  async ackAhead(delivery: Delivery): Promise<void> {
    const server = this.#server;
    await server.ask(() => server.connection.request(delivery.reply, '+ACK', { timeout: PULL_MS }));
    delivery.isAcked = true;
  }

  handBack(delivery: Delivery, delayMs = 0): void {
    if (!this.#release(delivery) || delivery.isAcked) return;
    const nak = (): void =>
      this.#server.tell(delivery.reply, delayMs > 0 ? `-NAK {"delay":${nanosOf(delayMs)}}` : '-NAK');
    if (this.#stopping) void this.#stopping.then(nak);
    else nak();
  }

  /** No more messages, or the time, the bytes or the batch is at its limit. Anything else is worth a pause. */
  #isOrdinaryEnd({ headers }: Msg): boolean {
    const { code = 0, description = '' } = headers ?? {};
    const maxBatch = Number(/MaxRequestBatch of (\d+)/.exec(description)?.[1]);
    if (maxBatch > 0) this.#maxBatch = maxBatch;
    const isOrdinary =
      code === 404 || code === 408 || maxBatch > 0 || /Exceeds MaxBytes|Batch Completed/i.test(description);
    if (isOrdinary) this.#recovered();
    else this.#failed(code === 503 ? 'its consumer does not answer' : description);
    return isOrdinary;
  }

  #failed(detail: string): void {
    if (steadyMs() - (this.#failingSinceMs ??= steadyMs()) >= MOMENT_MS)
      this.#faults?.report(this, `No message can be fetched from the stream ${this.stream} (${detail}).`);
  }

  #recovered(): void {
    if (this.#failingSinceMs === undefined) return;
    this.#failingSinceMs = undefined;
    this.#faults?.clear(this);
  }

  #release(delivery: Delivery): boolean {
    if (!this.holds(delivery)) return false;
    this.heldBytes -= delivery.message.data.length;
    return this.held.delete(delivery.sequence);
  }

  #receive(received: Msg): void {
    const reply = received.reply!;
    // $JS.ACK.<stream>.<consumer>.<deliveries>.<sequence>.<consumer's sequence>.<time>.<pending>, with two more in front on a domain.
    const tokens = reply.split('.');
    const at = tokens.length === 9 ? 4 : 6;
    const sequence = Number(tokens[at + 1]);
    const message = plainOf(received.data, () => received.headers);
    const timeMs = timeSentOf(message, Number(tokens[at + 3]!.slice(0, -6)));
    const known = this.held.get(sequence);
    if (known?.timeMs === timeMs) return void (known.reply = reply);
    // A memory stream has started again, and the former message's ack must not settle this one.
    if (known) this.#release(known);
    const delivery = {
      sequence,
      timeMs,
      isRepeat: tokens[at] !== '1',
      message,
      reply,
      isAcked: false,
      failureId: undefined,
    };
    if (this.held.size === 0) this.#alarm.ringWithin(HEARTBEAT_MS);
    this.held.set(sequence, delivery);
    this.heldBytes += message.data.length;
    this.#arrived(delivery);
  }

  /** Deadlines are kept here. To the server, a message is in progress for as long as this thread lives. */
  #beat(): void {
    for (const delivery of this.#heldAtLastBeat)
      if (this.holds(delivery) && !delivery.isAcked) this.#server.tell(delivery.reply, '+WPI');
    this.#heldAtLastBeat = [...this.held.values()];
    if (this.held.size > 0) this.#alarm.ringWithin(HEARTBEAT_MS);
  }
}
