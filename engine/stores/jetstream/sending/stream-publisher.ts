import { setTimeout as sleep } from 'node:timers/promises';
import { createInbox, type Msg } from '@nats-io/transport-node';
import { messageOf, produceTimedOut, RingstationError } from '../../../support/errors.js';
import { Alarm, steadyMs } from '../../../support/time.js';
import { headersOf, type PlainMessage } from '../server/plain-message.js';
import type { Server } from '../server/server.js';
import { answerIn, type Obstacle } from './answer.js';
import { Backlog, PATIENT, type Entry, type PublishResult, type Terms } from './backlog.js';

export interface PublisherOwner {
  readonly server: Server;
  /** Names it in errors. */
  readonly name: string;
  /** When a publisher gives up that has stored nothing since this time, on the steady clock. */
  givesUpAtMs(stuckSinceMs: number, obstacle: Obstacle | undefined): number;
  /** Called when the backlog has shrunk. */
  progressed(): void;
  /** Called while the publisher is held up for more than a moment, and once with undefined when it no longer is. */
  heldUp(publisher: StreamPublisher, obstacle: Obstacle | undefined): void;
}

/** For a stream with a cap. */
export interface Room {
  readonly capBytes: number;
  /** The option that sets the cap. */
  readonly option: string;
  /** Frees what it can if little is free, and resolves to the bytes that are. Undefined forbids trying this message. */
  make(subject: string, message: PlainMessage): Promise<number | undefined>;
}

const WINDOW = 2048;
const WINDOW_BYTES = 4 * 1024 * 1024;
const SILENCE_MS = 2000;
const RETRY_MS = 100;
const MOMENT_MS = 1000;

/** A server whose queue has overflowed gets fewer messages at a time for this long. */
const RESTRAINT_MS = 60_000;

/** What the server counts for a message beside its payload, at a guess. */
const OVERHEAD_BYTES = 256;

const sizeOf = ({ data, headers, key }: PlainMessage): number =>
  data.length + headers.length + key.length + OVERHEAD_BYTES;

/**
 * Publishes to one stream in order, many messages at a time. Each has an id, so whatever goes unanswered is sent
 * again without being stored twice.
 */
export class StreamPublisher {
  readonly #owner: PublisherOwner;
  readonly #room: () => Room | undefined;

  readonly #stopListening: () => void;
  readonly #alarm = new Alarm(() => this.#checkSilence());
  readonly #inFlight = new Map<number, Entry>();
  #lastToken = 0;
  #flightBytes = 0;
  /** How many may be in flight. After a failure that is one, until an answer comes. */
  #window = WINDOW;
  /** At a cap a small message could pass a larger one that was refused, so no more is sent at once than surely fits. */
  #budgetBytes = 0;
  #state: 'sending' | 'draining' | 'recovering' = 'sending';
  #progressAtMs = 0;
  #endedBy: RingstationError | undefined;
  #obstacle: Obstacle | undefined;
  #restraint = { window: WINDOW, untilMs: 0 };
  /** Whether it has been stalled for more than a moment. */
  isHeldUp = false;
  readonly inbox = createInbox();
  heardAtMs = 0;
  readonly backlog = new Backlog(() => this.#owner.progressed());

  constructor(owner: PublisherOwner, room: () => Room | undefined = () => undefined) {
    this.#owner = owner;
    this.#room = room;
    this.#stopListening = owner.server.listen(`${this.inbox}.*`, (reply) => this.#hear(reply));
  }

  /** Whether its messages are waiting for the cluster, or for room. */
  get isStalled(): boolean {
    return this.#state !== 'sending' || this.#window === 1;
  }

  send(subject: string, messages: PlainMessage[], terms: Terms = PATIENT): Promise<PublishResult[]> {
    const endedBy = this.#endedBy ?? this.#owner.server.endedBy;
    if (endedBy || messages.length === 0) return Promise.resolve(messages.map(() => endedBy!));
    if (this.backlog.count === 0) this.#progressAtMs = steadyMs();
    const results = this.backlog.add(subject, messages, terms);
    this.#pump();
    return results;
  }

  end(reason: RingstationError): void {
    this.#endedBy = reason;
    this.#alarm.cancel();
    this.#stopListening();
    this.#giveUpOnFlight();
    this.backlog.requeue(() => reason);
  }

  #pump(): void {
    const { server } = this.#owner;
    const room = this.#room();
    while (
      this.#state === 'sending' &&
      this.#inFlight.size < this.#window &&
      this.#flightBytes < WINDOW_BYTES
    ) {
      const entry = this.backlog.next;
      if (!entry) break;
      const { subject, message } = entry;
      const sizeBytes = sizeOf(message);
      if (!server.isUp || (room && sizeBytes > this.#budgetBytes)) return this.#drain();
      this.backlog.takeNext();
      try {
        if (room && sizeBytes - OVERHEAD_BYTES / 2 > room.capBytes)
          throw tooLargeForPartition(this.#owner.name, room);
        server.connection.publish(subject, message.data, {
          reply: `${this.inbox}.${++this.#lastToken}`,
          headers: headersOf(message),
        });
      } catch (error) {
        this.backlog.decide(entry, server.refusalIn(error) ?? server.unreachable(messageOf(error)));
        continue;
      }
      if (this.#inFlight.size === 0) this.#alarm.ringBy((this.heardAtMs = steadyMs()) + SILENCE_MS);
      this.#inFlight.set(this.#lastToken, entry);
      this.#flightBytes += message.data.length;
      this.#budgetBytes -= sizeBytes;
    }
  }

  #hear(reply: Msg): void {
    const token = Number(reply.subject.slice(this.inbox.length + 1));
    const entry = this.#inFlight.get(token);
    if (!entry) return;
    this.#inFlight.delete(token);
    this.#flightBytes -= entry.message.data.length;
    this.heardAtMs = steadyMs();
    const result = this.#resultOf(entry, reply);
    if (result) {
      this.#progressAtMs = this.heardAtMs;
      this.#owner.server.answerCount++;
      this.#window = this.heardAtMs < this.#restraint.untilMs ? this.#restraint.window : WINDOW;
      this.#setHeldUp(false);
      this.backlog.decide(entry, result);
    } else this.backlog.fail(entry);
    if (result && this.#state === 'sending') this.#pump();
    else this.#drain();
  }

  /** Undefined if the message is to be sent again. */
  #resultOf(entry: Entry, reply: Msg): PublishResult | undefined {
    const answer = answerIn(reply, this.#owner.server);
    if (answer instanceof RingstationError) return answer;
    if ('seq' in answer)
      return { sequence: answer.seq, duplicate: answer.duplicate === true && !entry.wasUnanswered };
    entry.mayBeStored ||= answer.kind === 'unsure';
    if (answer.kind === 'busy' && !this.backlog.hasFailures) this.#restrain();
    if (answer.kind === 'full') this.backlog.renewId(entry);
    return this.#refusalAt(answer, entry);
  }

  /** Undefined if the message waits for the obstacle to pass. */
  #refusalAt(obstacle: Obstacle, { batch }: Entry): RingstationError | undefined {
    this.#obstacle = obstacle;
    if (obstacle.kind !== 'full' || !batch.terms.rejectsWhenFull || this.#window > 1) return undefined;
    return new RingstationError(
      'STATION_FULL',
      `Station "${this.#owner.name}" is full (${this.#room()?.option ?? 'maxStreamBytes'}). Retry once its consumers have caught up, or raise the cap.`,
    );
  }

  /** Two is the least, because a window of one stands for a publisher that is stalled. */
  #restrain(): void {
    const window = Math.max(2, Math.floor(Math.min(this.#window, this.#inFlight.size) / 2));
    this.#restraint = { window, untilMs: steadyMs() + RESTRAINT_MS };
  }

  #setHeldUp(isHeldUp: boolean): void {
    if (isHeldUp || this.isHeldUp) this.#owner.heldUp(this, isHeldUp ? this.#obstacle : undefined);
    this.isHeldUp = isHeldUp;
  }

  #checkSilence(): void {
    if (this.#inFlight.size === 0) return;
    if (steadyMs() < this.heardAtMs + SILENCE_MS) return void this.#alarm.ringBy(this.heardAtMs + SILENCE_MS);
    this.#obstacle = { kind: 'unsure', detail: 'their stream does not answer' };
    this.#giveUpOnFlight();
    this.#drain();
  }

  #giveUpOnFlight(): void {
    for (const entry of this.#inFlight.values())
      this.backlog.fail(Object.assign(entry, { wasUnanswered: true, mayBeStored: true }));
    this.#inFlight.clear();
    this.#flightBytes = 0;
  }

  /** Sends nothing more until every answer is in, so that what must go again keeps its order. */
  #drain(): void {
    if (this.#state === 'recovering') return;
    this.#state = 'draining';
    if (this.#inFlight.size === 0) void this.#recover();
  }

  async #recover(): Promise<void> {
    const { server, name } = this.#owner;
    this.#state = 'recovering';
    if (this.backlog.hasFailures || !server.isUp) {
      await sleep(RETRY_MS);
      const nowMs = steadyMs();
      const hasGivenUp = nowMs > this.#owner.givesUpAtMs(this.#progressAtMs, this.#obstacle);
      this.backlog.requeue(({ batch, mayBeStored }) => {
        if (hasGivenUp) return server.unreachable(`station "${name}" takes no message`);
        return batch.terms.expiresAtMs <= nowMs ? produceTimedOut(name, mayBeStored) : undefined;
      });
      this.#window = 1;
      this.#setHeldUp(server.isUp && this.backlog.count > 0 && nowMs > this.#progressAtMs + MOMENT_MS);
    }
    const { next } = this.backlog;
    const room = server.isUp && next && this.#room();
    const freeBytes = room ? await room.make(next.subject, next.message).catch(() => 0) : 0;
    if (this.#endedBy) return;
    if (freeBytes === undefined) {
      this.#holdBack(next!);
      return void this.#recover();
    }
    this.#budgetBytes = Math.max(next && room ? sizeOf(next.message) : 0, freeBytes / 2);
    this.#state = 'sending';
    this.#pump();
  }

  /** Treats the next message as if a full stream had refused it. */
  #holdBack(entry: Entry): void {
    this.backlog.takeNext();
    const refusal = this.#refusalAt({ kind: 'full', detail: 'their stream is full' }, entry);
    if (refusal) this.backlog.decide(entry, refusal);
    else this.backlog.fail(entry);
  }
}

function tooLargeForPartition(station: string, { capBytes, option }: Room): RingstationError {
  const message = `The message is larger than a partition of station "${station}" (${capBytes} bytes). Split it, or raise ${option}.`;
  return new RingstationError('MESSAGE_TOO_LARGE', message);
}
