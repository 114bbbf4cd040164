import { sizeOf } from '../../engine/frame/envelope.js';
import { HEADER_BYTES } from '../../engine/log/file-header.js';

const HUGE_LENGTHS = [0xffff_ffff, 0xffff_fff8, 0x7fff_fff8, 0x4000_0000, 0x0400_0000, 0];

/** Where the frames or blocks of an undamaged file start, and where the last ends. Both have their size at byte 4. */
export function boundariesIn(bytes) {
  const boundaries = [0];
  let at = HEADER_BYTES;
  for (
    ;
    at + 8 <= bytes.length && sizeOf(bytes, at) >= 8 && at + sizeOf(bytes, at) <= bytes.length;
    at += sizeOf(bytes, at)
  )
    boundaries.push(at);
  return [...boundaries, Math.min(at, bytes.length)];
}

/** Half are whole frames, because damage that keeps every checksum valid is the hardest to notice. */
function rangeIn(random, bytes) {
  const boundaries = boundariesIn(bytes);
  const index = random.between(0, boundaries.length - 2);
  if (random.chance(0.5)) return [boundaries[index], boundaries[index + 1]];
  const from = random.between(0, Math.min(bytes.length, boundaries.at(-1) + 512));
  return [Math.min(from, bytes.length), Math.min(bytes.length, from + random.pick([1, 8, 50, 512, 4096]))];
}

const replaced = (bytes, [from, to], ...parts) =>
  Buffer.concat([bytes.subarray(0, from), ...parts, bytes.subarray(to)]);
const overwritten = (bytes, at, part) => replaced(bytes, [at, at + part.length], part);

const MUTATIONS = {
  'flipped bit'(random, bytes, [from, to]) {
    const at = random.between(from, Math.max(from, to - 1));
    return overwritten(bytes, at, Buffer.of(bytes[at] ^ (1 << random.between(0, 7))));
  },
  truncation: (random, bytes, [from]) => bytes.subarray(0, from),
  'zeroed range': (random, bytes, [from, to]) => overwritten(bytes, from, Buffer.alloc(to - from)),
  'garbled range': (random, bytes, [from, to]) =>
    overwritten(bytes, from, random.bytes(Math.min(to - from, 4096))),
  'removed range': (random, bytes, range) => replaced(bytes, range),
  'duplicated range': (random, bytes, [from, to]) => replaced(bytes, [to, to], bytes.subarray(from, to)),
  'swapped ranges'(random, bytes, range) {
    const [first, second] = [range, rangeIn(random, bytes)].toSorted(([a], [b]) => a - b);
    if (first[1] > second[0]) return bytes;
    return replaced(replaced(bytes, second, bytes.subarray(...first)), first, bytes.subarray(...second));
  },
  'misdirected write'(random, bytes, [from], donors) {
    const donor = random.pick(donors);
    return overwritten(bytes, from, donor.subarray(...rangeIn(random, donor)));
  },
  'huge length'(random, bytes) {
    const length = Buffer.alloc(4);
    length.writeUInt32LE(random.pick(HUGE_LENGTHS));
    return overwritten(bytes, random.pick(boundariesIn(bytes)) + random.pick([4, 4, 8, 16]), length);
  },
};

/** A damaged copy of `bytes`, and the name of the damage. `donors` are files whose bytes may end up in it. */
export function mutate(random, bytes, donors = [bytes]) {
  for (;;) {
    const [name, mutation] = random.pick(Object.entries(MUTATIONS));
    const range = rangeIn(random, bytes);
    const damaged = mutation(random, bytes, range, donors);
    if (!damaged.equals(bytes)) return { damaged, how: `${name} near byte ${range[0]}` };
  }
}
