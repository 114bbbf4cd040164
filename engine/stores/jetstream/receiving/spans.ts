// Frames made from the deliveries in a lane, which are keyed by their sequence in it.
import { Frame } from '../../../frame/frame.js';
import { extrasOf } from '../../../protocol/encoding/values.js';
import type { CarriedSpan } from '../../../protocol/leases.js';
import { frameOf } from '../server/plain-message.js';
import { MAX_PULL, type Delivery } from './puller.js';

const SPAN_BYTES = 256 * 1024;

export function spanOf(inLane: Map<number, Delivery>, from: number, to: number): CarriedSpan {
  const deliveries = runIn(inLane, from, to, SPAN_BYTES);
  const messages = deliveries.map(({ message }) => message);
  const frame = frameOf(messages, from, 0);
  const places = {
    sequences: deliveries.map(({ sequence }) => sequence),
    timesMs: deliveries.map(({ timeMs }) => timeMs),
  };
  return { frame, places, to: from + deliveries.length, sizeBytes: frame.length, compressed: false };
}

/** For key order, which needs no payloads. */
export function keysFrom(inLane: Map<number, Delivery>, from: number): Frame {
  const messages = runIn(inLane, from, from + MAX_PULL, Infinity).map(({ message }) => ({
    ...extrasOf(message.key, ''),
    data: new Uint8Array(),
  }));
  return new Frame(frameOf(messages, from, 0));
}

/** The deliveries from `from` on, for as long as they follow each other. */
function runIn(inLane: Map<number, Delivery>, from: number, to: number, maxBytes: number): Delivery[] {
  const deliveries: Delivery[] = [];
  for (let delivery; from < to && maxBytes > 0 && (delivery = inLane.get(from++));) {
    deliveries.push(delivery);
    maxBytes -= delivery.message.data.length;
  }
  return deliveries;
}
