export { RingDrainer } from '../../engine/ring/drainer.js';
export { RingLayout } from '../../engine/ring/layout.js';
export { RingProducer } from '../../engine/ring/producer.js';
export { crc32 } from '../../engine/support/crc32.js';
