import type { Builder, Offset } from 'flatbuffers';
import { Batch } from '../../schemas/generated/batch.js';
import { ColumnBuilder, padded } from './column-builder.js';
import { headersAsJson, type EncodedHeaders, type HeaderShape } from './header-shape.js';
import type { HeadersView } from './headers-view.js';

const MAX_SHAPES = 255;

/** Gathers the headers of a frame's messages. Rows go up; those left out have none. */
export class HeadersBuilder {
  readonly #json = new ColumnBuilder();
  readonly #values = new ColumnBuilder();
  #shapes: HeaderShape[] = [];
  #shapeNumbers: number[] = [];
  #valueCount = 0;
  #overheadBytes = 0;

  /** As JSON without escapes. Exact once the text is encoded. */
  get sizeBytes(): number {
    return this.#json.sizeBytes + this.#values.sizeBytes + this.#overheadBytes;
  }

  set(row: number, headers: EncodedHeaders): void {
    if (typeof headers === 'string' || !this.#setShape(row, headers.shape))
      return this.#json.set(row, headersAsJson(headers));
    const { values } = headers;
    for (let index = 0; index < values.length; index++) this.#values.set(this.#valueCount++, values[index]!);
  }

  copy(row: number, source: HeadersView, sourceRow: number): void {
    const shape = source.shapeAt(sourceRow);
    if (!shape) {
      if (source.json) this.#json.copy(row, source.json, sourceRow);
      return;
    }
    if (!this.#setShape(row, shape)) return this.#json.set(row, source.jsonAt(sourceRow));
    const first = source.firstValueOf(sourceRow);
    for (let index = 0; index < shape.names.length; index++)
      this.#values.copy(this.#valueCount++, source.values!, first + index);
  }

  encodeText(): void {
    this.#json.encodeText();
    this.#values.encodeText();
  }

  /** Writes the columns and empties this builder. The text must be encoded. */
  moveTo(builder: Builder, rows: number): [json: Offset, names: Offset, shapes: Offset, values: Offset] {
    const json = this.#json.sizeBytes > 0 ? this.#json.moveTo(builder, rows) : 0;
    this.#json.clear();
    if (this.#shapes.length === 0) return [json, 0, 0, 0];
    const names = builder.createByteVector(namesBytesOf(this.#shapes));
    const shapes = Batch.createHeaderShapesVector(builder, padded(this.#shapeNumbers, rows));
    const values = this.#values.moveTo(builder, this.#valueCount);
    this.#shapes = [];
    this.#shapeNumbers = [];
    this.#valueCount = this.#overheadBytes = 0;
    return [json, names, shapes, values];
  }

  /** Returns false if the frame has too many shapes already. */
  #setShape(row: number, shape: HeaderShape): boolean {
    let number = this.#shapes.indexOf(shape) + 1;
    if (number === 0 && this.#shapes.length === MAX_SHAPES) return false;
    number ||= this.#shapes.push(shape);
    padded(this.#shapeNumbers, row).push(number);
    this.#overheadBytes += shape.overheadBytes;
    return true;
  }
}

let last: { shapes: HeaderShape[]; bytes: Buffer } | undefined;

function namesBytesOf(shapes: HeaderShape[]): Buffer {
  if (last?.shapes.length !== shapes.length || shapes.some((shape, index) => shape !== last!.shapes[index]))
    last = { shapes, bytes: Buffer.from(`[${shapes.map(({ namesJson }) => namesJson).join()}]`) };
  return last.bytes;
}
