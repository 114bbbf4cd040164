import type { StationBackend } from '../backend/backend.js';
import { checkSize, extrasOf, headersJsonOf, partitionOfHash } from '../backend/encoding.js';
import type { AttachedFunction, Transfer } from '../backend/pipeline.js';
import { blameOf } from '../backend/receiving.js';
import type { Payload } from '../backend/records.js';
import type { Message } from '../delivery/message.js';
import { RingstationError } from '../support/errors.js';
import { loadStep } from './functions/load-step.js';
import { copyOf, type Item, type Step } from './functions/step.js';
import type { Codecs } from './schemas/codecs.js';

/** One input's way through the chain. */
interface Passage {
  readonly input: Message;
  readonly partition: number;
  /** Infinity for a resent dead letter, which takes the chain as it is now. */
  readonly sequence: number;
  readonly schemaId: number;
  /** The step that ran last, and so is to blame for a failure. */
  stepIndex: number;
  /** Bit i is set if step i ran. */
  ranSteps: number;
}

/** The hop from a station's inputs into the station. It also gives resent schema failures their second check. */
export class FunctionChain {
  readonly #station: StationBackend;
  readonly #codecs: Codecs;
  readonly #functions: AttachedFunction[];
  readonly #steps: Step[];

  private constructor(station: StationBackend, codecs: Codecs, functions: AttachedFunction[], steps: Step[]) {
    this.#station = station;
    this.#codecs = codecs;
    this.#functions = functions;
    this.#steps = steps;
  }

  static async load(
    station: StationBackend,
    codecs: Codecs,
    functions: AttachedFunction[],
  ): Promise<FunctionChain> {
    const steps: Step[] = [];
    for (const definition of functions) steps.push(await loadStep(definition));
    return new FunctionChain(station, codecs, functions, steps);
  }

  /** Returns a promise only if a function does. */
  handle(input: Message): Promise<void> | void {
    const { rows, row } = input;
    const letterKind = rows.letterKind(row);
    let payload: Payload = rows.data(row);
    let schemaId = rows.schemaId(row);
    if (letterKind === 'schema' && (schemaId = this.#station.schemaId) !== 0) {
      const conformed = this.#codecs.conform(schemaId, payload);
      if (conformed instanceof RingstationError)
        return input.fail({ kind: 'dead', letterKind: 'schema', blamed: '', reason: conformed.message });
      payload = conformed;
    }

    const sequence = letterKind ? Infinity : rows.sequence(row);
    const passage: Passage = {
      input,
      partition: rows.partition(row),
      sequence,
      schemaId,
      stepIndex: -1,
      ranSteps: 0,
    };
    try {
      const rest = this.#continue(passage, [{ payload, headers: rows.headers(row) }]);
      if (rest instanceof Promise) return rest.catch((thrown: unknown) => this.#refuse(passage, thrown));
    } catch (thrown) {
      return this.#refuse(passage, thrown);
    }
  }

  #continue(passage: Passage, items: Item[]): Promise<void> | void {
    for (let index = passage.stepIndex + 1; index < this.#steps.length && items.length > 0; index++) {
      if (!this.#applies(this.#functions[index]!, passage)) continue;
      if (passage.stepIndex >= 0) items = items.map(copyOf);
      passage.stepIndex = index;
      passage.ranSteps |= 1 << index;
      const step = this.#steps[index]!;
      const results = items.length === 1 ? step(items[0]!) : stepEach(step, items);
      if (!Array.isArray(results)) return results.then((later) => this.#continue(passage, later));
      items = results;
    }
    return this.#emit(passage, items);
  }

  #applies({ from, until }: AttachedFunction, { partition, sequence }: Passage): boolean {
    if (sequence === Infinity) return until === undefined;
    return sequence >= from[partition - 1]! && sequence < (until?.[partition - 1] ?? Infinity);
  }

  #emit(passage: Passage, items: Item[]): void {
    const { input, partition, schemaId, stepIndex } = passage;
    const { id, name, settings } = this.#station;
    const { rows, row } = input;
    const headerTexts = items.map(
      ({ payload, headers }) => (checkSize(payload, name, settings), headersJsonOf(headers)),
    );
    const transfer = input.transfer();
    if (!transfer) return;

    const extras = extrasOf(rows.key(row) ?? '', '');
    extras.schemaId = schemaId;
    extras.trail = rows.trail(row);
    extras.id = rows.msgId(row) ?? '';
    // A message that failed its schema may never have been given a partition.
    const destination = partition || partitionOfHash(extras.keyHash, settings.partitionsNumber);
    for (let index = 0; index < items.length; index++) {
      extras.headersJson = headerTexts[index]!;
      transfer.add(id, destination, items[index]!.payload, extras);
    }
    tallyEarlierSteps(transfer, passage);
    if (stepIndex >= 0) transfer.tally(stepIndex, items.length === 0);
  }

  #refuse(passage: Passage, thrown: unknown): void {
    const { input, stepIndex } = passage;
    const transfer = input.transfer();
    if (transfer) tallyEarlierSteps(transfer, passage);
    input.fail({ kind: 'dead', blamed: this.#functions[stepIndex]?.name ?? '', ...blameOf(thrown) });
  }
}

function tallyEarlierSteps(transfer: Transfer, { stepIndex, ranSteps }: Passage): void {
  for (let index = 0; index < stepIndex; index++) if (ranSteps & (1 << index)) transfer.tally(index, false);
}

async function stepEach(step: Step, items: Item[]): Promise<Item[]> {
  const results: Item[] = [];
  for (const item of items) results.push(...(await step(item)).map(copyOf));
  return results;
}
