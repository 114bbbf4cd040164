import { OutputBatch, type BatchContents } from '../../../broker/hops/output-batch.js';
import { Frame } from '../../../frame/frame.js';
import { oversizeOf } from '../../../protocol/encoding/nats-headers.js';
import { asBuffer } from '../../../support/bytes.js';
import { asRingstationError, RingstationError } from '../../../support/errors.js';
import type { PublishResult } from '../sending/backlog.js';
import type { StreamPublishers } from '../sending/stream-publishers.js';
import { copyAs, plainAt, type PlainMessage } from '../server/plain-message.js';
import { noteOn } from '../station/letters.js';
import type { ClusterGroup } from './cluster-group.js';
import type { Delivery } from './puller.js';

/** A batch whose outputs are published. Each has an id made from its source, so a replay stores nothing twice. */
export class StreamBatch extends OutputBatch {
  readonly #group: ClusterGroup;
  readonly #publishersOf: (handle: number) => StreamPublishers;
  #sent: Promise<PublishResult[]>[] = [];

  constructor(
    group: ClusterGroup,
    publishersOf: (handle: number) => StreamPublishers,
    contents: BatchContents,
  ) {
    super(contents);
    this.#publishersOf = publishersOf;
    this.#group = group;
  }

  append(isSink: boolean): boolean {
    const { server } = this.#group.station;
    const inbox = this.#group.logOf(this.lane.partition);
    const refusals = new Map<Delivery, RingstationError>();
    const made = this.outputs.map(({ frame: bytes, sources }) => {
      const frame = new Frame(asBuffer(bytes));
      const rows: { delivery: Delivery; message: PlainMessage }[] = [];
      for (let row = 0, ordinal = 0; row < frame.count; row++) {
        ordinal = sources[row] === sources[row - 1] ? ordinal + 1 : 0;
        // A message that has been purged, or handed back to the cluster, is no longer this process's to pass on.
        const delivery = inbox.deliveryAt(sources[row]!);
        if (!delivery) continue;
        const message = Object.assign(plainAt(frame, row), { id: `${inbox.idOf(delivery)}/${ordinal}` });
        const refusal = oversizeOf(message.data, message, server.maxPayloadBytes);
        if (refusal) refusals.set(delivery, refusal);
        rows.push({ delivery, message });
      }
      return rows;
    });
    this.#sent = this.outputs.map(({ station, partition }, index) => {
      const messages = made[index]!.filter(({ delivery }) => !refusals.has(delivery)).map(
        ({ message }) => message,
      );
      const publishers = this.#publishersOf(station);
      return isSink
        ? publishers.send(partition, messages)
        : publishers.sendFunctionOutput(partition, messages);
    });
    for (const [delivery, { message }] of refusals)
      this.#sent.push(this.#deadLetter(delivery, message, isSink));
    return true;
  }

  afterCommit(callback: (error: RingstationError | undefined) => void): void {
    const isFailure = (result: PublishResult): result is RingstationError =>
      result instanceof RingstationError && result.code !== 'STATION_DESTROYED';
    void Promise.all(this.#sent).then((results) => callback(results.flat().find(isFailure)));
  }

  /** An output that can never be stored would hold up its hop for good. */
  async #deadLetter(delivery: Delivery, reason: string, isSink: boolean): Promise<PublishResult[]> {
    const { partition } = this.lane;
    const { station, name: step, hop } = this.#group;
    const group = hop!.label;
    const kind = isSink ? 'routing' : 'function';
    const note = noteOn(delivery, { kind, group, step, reason, deliveries: 1, partition });
    try {
      await this.#publishersOf(station.handle).sendLetters([
        copyAs(delivery.message, this.#group.logOf(partition).idOf(delivery), note),
      ]);
    } catch (error) {
      return [asRingstationError(error)];
    }
    hop!.countFailure(group);
    station.warn('deadLetter', `An output of "${group}" made a dead letter. ${reason}`);
    return [];
  }
}
