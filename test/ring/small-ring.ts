import { RingDrainer } from '../../engine/ring/drainer.js';
import { RingLayout } from '../../engine/ring/layout.js';
import { RingProducer } from '../../engine/ring/producer.js';
import { RingReader } from '../../engine/ring/reader.js';

/** A ring of 4,096 bytes and 8 slots, used from one thread. */
export function smallRing(origin = 0) {
  const memory = RingLayout.allocate(4096, origin);
  const producer = new RingProducer(memory, 1);
  const drainer = new RingDrainer(memory);
  const write = (sizeBytes, fill) =>
    producer.commit(producer.reserve(sizeBytes), Buffer.alloc(sizeBytes, fill));
  /** Writes and releases a record, and returns its position. */
  const pass = (sizeBytes, fill = 0) => {
    write(sizeBytes, fill);
    const { position } = drainer.peek();
    drainer.release();
    return position;
  };
  return { memory, producer, drainer, reader: new RingReader(memory), write, pass };
}
