// The consumers' handler, on the pool. A destination's threads share one counter with the main thread.
/** @import { HandlerContext, Message } from 'ringstation' */

/** @typedef {Uint32Array} Counter */

const COUNT = 0;
const LINE_SUM = 1;

/** @type {(message: Message, context: HandlerContext<Counter>) => void} */
export function handler(message, { inputs: counter }) {
  const { line } = /** @type {{ line: number }} */ (message.getDataAsJson());
  Atomics.add(counter, COUNT, 1);
  Atomics.add(counter, LINE_SUM, line);
}

/** @type {() => Counter} */
export const newCounter = () => new Uint32Array(new SharedArrayBuffer(2 * Uint32Array.BYTES_PER_ELEMENT));

/** @type {(counter: Counter) => { count: number, lineSum: number }} */
export const readCounter = (counter) => ({
  count: Atomics.load(counter, COUNT),
  lineSum: Atomics.load(counter, LINE_SUM),
});

/**
 * Wraps around as the counter does. Unlike a count, the sum shows when one line is lost and another doubled.
 * @type {(lineSum: number, more: number) => number}
 */
export const addToLineSum = (lineSum, more) => (lineSum + more) >>> 0;
