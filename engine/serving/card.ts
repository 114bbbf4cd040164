/*
 * What a lease's holder and the serving thread share, so that starting or acking a message sends nothing.
 *
 *   0  i32  cursor   Messages started. The holder adds 1 to start one. Either side may set STOPPED, after
 *                    which a start fails: the value that this swaps out says exactly how many began.
 *   4  i32  onCpu    1 while the holder is inside a handler call for this lease. Written by the holder.
 *   8  u8[] acks     One a message. Written by the holder, once.
 *
 * The card outlives the holder's thread, so the serving thread knows what a dead or stuck thread was running.
 */
export const CURSOR = 0;
export const ON_CPU = 1;
export const STOPPED = 2 ** 30;
export const CARD_HEADER_BYTES = 8;

export interface Card {
  readonly words: Int32Array;
  readonly acks: Uint8Array;
}

export function cardAt(slab: SharedArrayBuffer, offset: number, count: number): Card {
  return {
    words: new Int32Array(slab, offset, 2),
    acks: new Uint8Array(slab, offset + CARD_HEADER_BYTES, count),
  };
}
