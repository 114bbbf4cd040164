import type { Batch } from '../../schemas/generated/batch.js';
import { viewOf, type ColumnView } from './column-view.js';
import { HeaderShape } from './header-shape.js';

let last = { bytes: Buffer.alloc(0), shapes: [] as (HeaderShape | undefined)[] };

/** By their number, so the first is undefined. Most frames have the names of the one before. */
function shapesIn(bytes: Uint8Array): (HeaderShape | undefined)[] {
  if (!last.bytes.equals(bytes)) {
    const copy = Buffer.from(bytes);
    const lists = JSON.parse(copy.toString()) as string[][];
    last = { bytes: copy, shapes: [undefined, ...lists.map((names) => HeaderShape.of(names))] };
  }
  return last.shapes;
}

/** Reads the headers of a frame's messages. */
export class HeadersView {
  readonly #shapes: (HeaderShape | undefined)[] = [];
  readonly #shapeNumbers: Uint8Array | null;
  /** For each row, and after the last: the values before it, and what their names would take as JSON. */
  readonly #valuesBefore: number[] = [0];
  readonly #overheadBefore: number[] = [0];
  readonly json: ColumnView | undefined;
  readonly values: ColumnView | undefined;

  constructor(batch: Batch) {
    this.json = viewOf(batch.headers());
    this.values = viewOf(batch.headerValues());
    const numbers = (this.#shapeNumbers = batch.headerShapesArray());
    if (!numbers) return;
    const shapes = (this.#shapes = shapesIn(batch.headerNamesArray()!));
    for (let row = 0, values = 0, overhead = 0; row < numbers.length; row++) {
      const shape = shapes[numbers[row]!];
      this.#valuesBefore.push((values += shape?.names.length ?? 0));
      this.#overheadBefore.push((overhead += shape?.overheadBytes ?? 0));
    }
  }

  /** Undefined if the message has no headers, or has them as JSON. */
  shapeAt(row: number): HeaderShape | undefined {
    return this.#shapeNumbers ? this.#shapes[this.#shapeNumbers[row]!] : undefined;
  }

  firstValueOf(row: number): number {
    return this.#valuesBefore[row]!;
  }

  objectAt(row: number): Record<string, string> {
    const shape = this.shapeAt(row);
    if (!shape)
      return this.json?.isSet(row) ? (JSON.parse(this.json.textAt(row)) as Record<string, string>) : {};
    const { names } = shape;
    const first = this.#valuesBefore[row]!;
    const headers = shape.blank();
    for (let index = 0; index < names.length; index++)
      headers[names[index]!] = this.values!.shortTextAt(first + index);
    return headers;
  }

  valueAt(row: number, name: string): string | undefined {
    const shape = this.shapeAt(row);
    if (!shape) {
      const headers = this.objectAt(row);
      return Object.hasOwn(headers, name) ? headers[name] : undefined;
    }
    const index = shape.names.indexOf(name);
    return index < 0 ? undefined : this.values!.shortTextAt(this.#valuesBefore[row]! + index);
  }

  jsonAt(row: number): string {
    return this.shapeAt(row) ? JSON.stringify(this.objectAt(row)) : (this.json?.sharedTextAt(row) ?? '');
  }

  storedBytesBefore(row: number): number {
    return (this.json?.startOf(row) ?? 0) + (this.values?.startOf(this.#valuesBefore[row]!) ?? 0);
  }

  /** What the names of earlier rows count for, though the frame stores them once. */
  overheadBytesBefore(row: number): number {
    return this.values ? this.#overheadBefore[row]! : 0;
  }
}
