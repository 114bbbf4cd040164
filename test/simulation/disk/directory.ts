function apply(entries, change) {
  for (const [name, node] of change) {
    if (node) entries.set(name, node);
    else entries.delete(name);
  }
}

/** A directory's entries. Only its own sync stores them: syncing a file does not store the file's name. */
export class Directory {
  cached = new Map();
  #stored = new Map();
  #unsynced = [];

  /** One atomic change, as `[name, node]` pairs. A name without a node is removed. */
  change(...change) {
    apply(this.cached, change);
    this.#unsynced.push(change);
  }

  sync() {
    for (const change of this.#unsynced.splice(0)) apply(this.#stored, change);
  }

  evict() {
    for (const node of this.cached.values()) node.evict();
  }

  losePower(chooseFate, garbage) {
    for (const change of this.#unsynced.splice(0)) if (chooseFate() === 'kept') apply(this.#stored, change);
    this.cached = new Map(this.#stored);
    for (const node of this.cached.values()) node.losePower(chooseFate, garbage);
  }
}
