/** A seeded stream of choices (splitmix32). */
export class Random {
  #state;

  constructor(seed) {
    this.#state = seed;
    // Neighbouring seeds would otherwise be points on one short stretch of the same stream.
    this.#state = this.#word();
  }

  fraction() {
    return this.#word() / 2 ** 32;
  }

  /** From `least` to `most`, both included. */
  between(least, most) {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  chance(probability) {
    return this.fraction() < probability;
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  bytes(length) {
    const bytes = Buffer.alloc(length);
    for (let at = 0; at < length; at++) bytes[at] = this.#word();
    return bytes;
  }

  #word() {
    let word = (this.#state = (this.#state + 0x9e3779b9) | 0);
    word = Math.imul(word ^ (word >>> 16), 0x21f0aaad);
    word = Math.imul(word ^ (word >>> 15), 0x735a2d97);
    return (word ^ (word >>> 15)) >>> 0;
  }
}
