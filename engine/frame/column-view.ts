import { isAscii } from 'node:buffer';
import type { Column } from '../../schemas/generated/column.js';
import { BufferView } from '../support/bytes.js';

/** A column is decoded whole only up to here, since its text stays beside it. */
const MAX_SHARED_TEXT_BYTES = 512 * 1024;
/** V8 makes a shorter slice a copy, and a longer one a reference into the whole. */
const MIN_SLICE_LENGTH = 13;

export const viewOf = (column: Column | null): ColumnView | undefined =>
  column ? new ColumnView(column) : undefined;

/** Reads one byte string a row, without copying. */
export class ColumnView {
  readonly bytes: Buffer;
  readonly ends: Uint32Array;
  readonly #memory: ArrayBufferLike;
  readonly #byteOffset: number;
  #asciiText: string | false | undefined;

  constructor(column: Column) {
    const { buffer, byteOffset, length } = column.bytesArray()!;
    this.#memory = buffer;
    this.#byteOffset = byteOffset;
    this.bytes = new BufferView(buffer, byteOffset, length);
    this.ends = column.endsArray()!;
  }

  startOf(row: number): number {
    return row === 0 ? 0 : this.ends[row - 1]!;
  }

  sizeAt(row: number): number {
    return this.ends[row]! - this.startOf(row);
  }

  isSet(row: number): boolean {
    return this.ends[row]! > this.startOf(row);
  }

  /** The caller may change these bytes, so from now on text is decoded from them each time. */
  bytesAt(row: number): Buffer {
    this.#asciiText = false;
    const start = this.startOf(row);
    return new BufferView(this.#memory, this.#byteOffset + start, this.ends[row]! - start);
  }

  /** Like `textAt`, and faster when most rows are read. The result may keep the whole column's text alive. */
  sharedTextAt(row: number): string {
    return this.asciiTextAt(row) ?? this.textAt(row);
  }

  /** Like `sharedTextAt`, for short values that the program may keep: the result holds nothing else alive. */
  shortTextAt(row: number): string {
    const text = this.asciiTextAt(row) ?? this.textAt(row);
    return text.length < MIN_SLICE_LENGTH ? text : ` ${text}`.slice(1);
  }

  /** Undefined unless the column can be decoded in one go, and its text cut where its bytes are. */
  asciiTextAt(row: number): string | undefined {
    const { bytes } = this;
    this.#asciiText ??= bytes.length <= MAX_SHARED_TEXT_BYTES && isAscii(bytes) && bytes.toString('latin1');
    return this.#asciiText === false ? undefined : this.#asciiText.slice(this.startOf(row), this.ends[row]);
  }

  textAt(row: number): string {
    return this.bytes.toString('utf8', this.startOf(row), this.ends[row]);
  }
}
