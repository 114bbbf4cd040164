import { deflateRawSync } from 'node:zlib';

// Node's zlib looks for the processor's CRC instructions only when something is first deflated. With them, a
// checksum takes a fifth of the time.
deflateRawSync('');

export { crc32 } from 'node:zlib';
