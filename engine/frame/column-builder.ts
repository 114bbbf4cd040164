import type { Builder, Offset } from 'flatbuffers';
import { Column } from '../../schemas/generated/column.js';
import type { ColumnView } from './column-view.js';

const NO_BYTES = Buffer.alloc(0);
const NO_ENDS = new Uint32Array(0);
/** Up to here, a loop is faster than making a view and copying that. */
const SHORT_BYTES = 32;
const MAX_KEPT_BYTES = 512 * 1024;

/** Gathers one byte string a row, in private memory. */
export class ColumnBuilder {
  #bytes = NO_BYTES;
  #ends = NO_ENDS;
  #rows = 0;
  #encodedBytes = 0;
  /** Strings are joined and encoded in one call, which costs a third of encoding each. */
  #text = '';
  #firstTextRow = 0;

  /** Exact once the column is written; until then a character of text counts as one byte. */
  get sizeBytes(): number {
    return this.#encodedBytes + this.#text.length;
  }

  /** Rows go up; those left out are empty. */
  set(row: number, value: Uint8Array | string): void {
    if (row !== this.#rows || row === this.#ends.length) this.#fillTo(row);
    if (typeof value === 'string') return this.#setText(value);
    if (this.#text !== '') this.encodeText();
    const end = this.#encodedBytes + value.length;
    if (end > this.#bytes.length) this.#reserve(value.length);
    this.#bytes.set(value, this.#encodedBytes);
    this.#ends[this.#rows++] = this.#encodedBytes = end;
  }

  /** Sets a row from another column, and returns its length. */
  copy(row: number, source: ColumnView, sourceRow: number): number {
    const from = source.startOf(sourceRow);
    const length = source.ends[sourceRow]! - from;
    if (length > SHORT_BYTES) this.set(row, source.bytesAt(sourceRow));
    else if (length > 0) {
      if (row !== this.#rows || row === this.#ends.length) this.#fillTo(row);
      if (this.#text !== '') this.encodeText();
      this.#reserve(length);
      const { bytes } = source;
      const target = this.#bytes;
      for (let at = 0, start = this.#encodedBytes; at < length; at++) target[start + at] = bytes[from + at]!;
      this.#ends[this.#rows++] = this.#encodedBytes += length;
    }
    return length;
  }

  encodeText(): void {
    const text = this.#text;
    if (text === '') return;
    const start = this.#encodedBytes;
    this.#text = '';
    // The spare bytes let a text that is not all ASCII give itself away, by writing more than its length.
    this.#reserve(text.length + 4);
    if (this.#bytes.write(text, start, text.length + 4) === text.length) {
      this.#encodedBytes += text.length;
      return;
    }

    this.#reserve(3 * text.length);
    for (let row = this.#firstTextRow, from = 0; row < this.#rows; row++) {
      const to = this.#ends[row]! - start;
      this.#ends[row] = this.#encodedBytes += this.#bytes.write(text.slice(from, to), this.#encodedBytes);
      from = to;
    }
  }

  /** Writes the column and empties this builder. The text must be encoded. */
  moveTo(builder: Builder, rows: number): Offset {
    this.#fillTo(rows);
    const bytes = builder.createByteVector(this.#bytes.subarray(0, this.#encodedBytes));
    const column = Column.createColumn(builder, uint32Vector(builder, this.#ends, rows), bytes);
    this.clear();
    return column;
  }

  clear(): void {
    this.#rows = this.#encodedBytes = 0;
    if (this.#bytes.length > MAX_KEPT_BYTES) this.#bytes = NO_BYTES;
  }

  #setText(value: string): void {
    if (this.#text === '') this.#firstTextRow = this.#rows;
    this.#text += value;
    this.#ends[this.#rows++] = this.sizeBytes;
  }

  #fillTo(row: number): void {
    if (row >= this.#ends.length) {
      const ends = new Uint32Array(2 * row + 8);
      ends.set(this.#ends);
      this.#ends = ends;
    }
    const end = this.sizeBytes;
    while (this.#rows < row) this.#ends[this.#rows++] = end;
  }

  #reserve(extraBytes: number): void {
    const neededBytes = this.#encodedBytes + extraBytes;
    if (neededBytes <= this.#bytes.length) return;
    const bytes = Buffer.allocUnsafeSlow(Math.max(neededBytes, 2 * this.#bytes.length, 256));
    this.#bytes.copy(bytes, 0, 0, this.#encodedBytes);
    this.#bytes = bytes;
  }
}

/** FlatBuffers copies only bytes in one go, so the numbers go in as bytes, and the vector is then given their count. */
function uint32Vector(builder: Builder, values: Uint32Array, count: number): Offset {
  const vector = builder.createByteVector(new Uint8Array(values.buffer, 0, 4 * count));
  const memory = builder.dataBuffer();
  memory.writeInt32(memory.capacity() - vector, count);
  return vector;
}

/** Fills a column of numbers up to `rows` with zeros, which mean "not set". */
export function padded(values: number[], rows: number): number[] {
  while (values.length < rows) values.push(0);
  return values;
}
