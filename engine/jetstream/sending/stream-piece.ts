import { Piece, type PieceContents } from '../../embedded/hops/piece.js';
import { Frame } from '../../frame/frame.js';
import { asBuffer } from '../../support/bytes.js';
import { RingstationError } from '../../support/errors.js';
import type { ClusterGroup } from '../receiving/cluster-group.js';
import { plainAt, type PlainMessage } from '../server/plain-message.js';
import type { Outcome } from './line.js';

/** A piece whose outputs are published. Each has an id made from its source, so a replay stores nothing twice. */
export class StreamPiece extends Piece {
  readonly #group: ClusterGroup;
  #sent: Promise<Outcome[]>[] = [];

  constructor(group: ClusterGroup, contents: PieceContents) {
    super(contents);
    this.#group = group;
  }

  append(isSink: boolean): boolean {
    const inbox = this.#group.logOf(this.partition);
    this.#sent = this.outputs.map(({ station, partition, frame: bytes, sources }) => {
      const frame = new Frame(asBuffer(bytes));
      const messages: PlainMessage[] = [];
      for (let row = 0, ordinal = 0; row < frame.count; row++) {
        ordinal = sources[row] === sources[row - 1] ? ordinal + 1 : 0;
        // A message that has been purged, or handed back to the cluster, is no longer this process's to pass on.
        const delivery = inbox.deliveryAt(sources[row]!);
        if (delivery)
          messages.push(Object.assign(plainAt(frame, row), { id: `${inbox.idOf(delivery)}/${ordinal}` }));
      }
      const { outlets } = this.#group.station.relay.stationOf(station);
      return isSink ? outlets.send(partition, messages) : outlets.sendFunctionOutput(partition, messages);
    });
    return true;
  }

  afterCommit(callback: (error: RingstationError | undefined) => void): void {
    const isFailure = (outcome: Outcome): outcome is RingstationError =>
      outcome instanceof RingstationError && outcome.code !== 'STATION_DESTROYED';
    void Promise.all(this.#sent).then((outcomes) => callback(outcomes.flat().find(isFailure)));
  }
}
