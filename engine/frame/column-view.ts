import { isAscii } from 'node:buffer';
import type { Column } from '../../schemas/generated/column.js';
import { BufferView } from '../support/bytes.js';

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

  bytesAt(row: number): Buffer {
    const start = this.startOf(row);
    return new BufferView(this.#memory, this.#byteOffset + start, this.ends[row]! - start);
  }

  /** Like `textAt`, and faster when most rows are read. The result may keep the whole column's text alive. */
  sharedTextAt(row: number): string {
    this.#asciiText ??= isAscii(this.bytes) && this.bytes.toString('latin1');
    return this.#asciiText === false
      ? this.textAt(row)
      : this.#asciiText.slice(this.startOf(row), this.ends[row]);
  }

  textAt(row: number): string {
    return this.bytes.toString('utf8', this.startOf(row), this.ends[row]);
  }
}
