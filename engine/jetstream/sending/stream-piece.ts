import { oversizeOf } from '../../backend/nats-headers.js';
import { Frame } from '../../frame/frame.js';
import { Piece, type PieceContents } from '../../serving/hops/piece.js';
import { asBuffer } from '../../support/bytes.js';
import { asRingstationError, RingstationError } from '../../support/errors.js';
import type { ClusterGroup } from '../receiving/cluster-group.js';
import type { Delivery } from '../receiving/puller.js';
import { copyAs, plainAt, type PlainMessage } from '../server/plain-message.js';
import { noteOn } from '../station/letters.js';
import type { Outcome } from './outcome.js';

/** A piece whose outputs are published. Each has an id made from its source, so a replay stores nothing twice. */
export class StreamPiece extends Piece {
  readonly #group: ClusterGroup;
  #sent: Promise<Outcome[]>[] = [];

  constructor(group: ClusterGroup, contents: PieceContents) {
    super(contents);
    this.#group = group;
  }

  append(isSink: boolean): boolean {
    const { relay, server } = this.#group.station;
    const inbox = this.#group.logOf(this.partition);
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
      const { outlets } = relay.stationOf(station);
      return isSink ? outlets.send(partition, messages) : outlets.sendFunctionOutput(partition, messages);
    });
    for (const [delivery, { message }] of refusals) this.#sent.push(this.#bury(delivery, message, isSink));
    return true;
  }

  afterCommit(callback: (error: RingstationError | undefined) => void): void {
    const isFailure = (outcome: Outcome): outcome is RingstationError =>
      outcome instanceof RingstationError && outcome.code !== 'STATION_DESTROYED';
    void Promise.all(this.#sent).then((outcomes) => callback(outcomes.flat().find(isFailure)));
  }

  /** An output that can never be stored would hold up its hop for good. */
  async #bury(delivery: Delivery, reason: string, isSink: boolean): Promise<Outcome[]> {
    const { partition } = this;
    const { station, name: step, hop } = this.#group;
    const group = hop!.label;
    const kind = isSink ? 'routing' : 'function';
    const note = noteOn(delivery, { kind, group, step, reason, deliveries: 1, partition });
    try {
      await station.outlets.sendLetters([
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
