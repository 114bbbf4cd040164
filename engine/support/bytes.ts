/** A copy in private memory of its own, which starts aligned and is never reused. */
export function copyOut(memory: ArrayBufferLike, byteOffset: number, sizeBytes: number): Buffer {
  const copy = Buffer.allocUnsafeSlow(sizeBytes);
  copy.set(new Uint8Array(memory, byteOffset, sizeBytes));
  return copy;
}

/** The same bytes as a Buffer, which is what a Buffer stops being when it crosses threads. */
export function asBuffer({ buffer, byteOffset, byteLength }: ArrayBufferView): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}
