const SECTOR_BYTES = 512;

class Bytes {
  size = 0;
  #memory = Buffer.alloc(0);

  get view() {
    return this.#memory.subarray(0, this.size);
  }

  resize(size) {
    if (size < this.size) this.#memory.fill(0, size, this.size);
    if (size > this.#memory.length) this.#memory = Buffer.concat([this.view], size + 4096);
    this.size = size;
  }

  /** A change without bytes is a truncation. */
  apply({ position, bytes }) {
    if (!bytes) return this.resize(position);
    this.resize(Math.max(this.size, position + bytes.length));
    this.#memory.set(bytes, position);
  }
}

/** A file's bytes as the page cache shows them, as the medium holds them, and the changes on their way between. */
export class File {
  cached = new Bytes();
  unsynced = [];
  #stored = new Bytes();

  change(position, bytes) {
    const change = { position, bytes: bytes && Buffer.from(bytes) };
    this.cached.apply(change);
    this.unsynced.push(change);
  }

  /** Stores `changes`, which were unsynced when the sync began. */
  sync(changes) {
    for (const change of this.#take(changes)) this.#stored.apply(change);
  }

  /** As on Linux, what a failed sync did not store counts as clean: the cache shows it, and no later sync writes it. */
  failSync(changes, chooseFate) {
    for (const change of this.#take(changes)) this.#settle(change, change.bytes ? chooseFate : () => 'kept');
  }

  /** The kernel may forget clean pages at any time. */
  evict() {
    this.cached = new Bytes();
    for (const change of [{ position: 0, bytes: this.#stored.view }, ...this.unsynced])
      this.cached.apply(change);
  }

  losePower(chooseFate, garbage) {
    for (const change of this.unsynced.splice(0)) this.#settle(change, chooseFate, garbage);
    this.evict();
  }

  #take(changes) {
    return this.unsynced.splice(0, this.unsynced.indexOf(changes.at(-1)) + 1);
  }

  /** Each sector has a fate of its own, so later ones overtake earlier ones. Bytes that were not written are safe. */
  #settle(change, chooseFate, garbage) {
    if (!change.bytes) return chooseFate() === 'kept' && this.#stored.apply(change);
    const end = change.position + change.bytes.length;
    for (let position = change.position, next; position < end; position = next) {
      next = Math.min(end, position - (position % SECTOR_BYTES) + SECTOR_BYTES);
      const bytes = change.bytes.subarray(position - change.position, next - change.position);
      const fate = chooseFate();
      if (fate === 'kept') this.#stored.apply({ position, bytes });
      else if (fate === 'zeroed') this.#stored.resize(Math.max(this.#stored.size, next));
      else if (fate === 'garbled' && garbage)
        this.#stored.apply({ position, bytes: this.#garbled(position, bytes, garbage) });
    }
  }

  /** Writing a byte over itself cannot spoil it. */
  #garbled(position, bytes, garbage) {
    const before = this.#stored.view.subarray(position);
    return garbage(bytes.length).map((noise, at) => (before[at] === bytes[at] ? bytes[at] : noise));
  }
}
