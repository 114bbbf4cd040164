const PAGE_SIZE = 64;
/** Exact for every safe integer, and unlike `%` it needs no call when the key is a double. */
const slotOf = (key: number): number => key & (PAGE_SIZE - 1);

interface Page<Value> {
  readonly number: number;
  readonly values: (Value | undefined)[];
  count: number;
}

/** A map for whole numbers that come in runs. A large Map misses the cache on every look-up, and this on few. */
export class PagedMap<Value> {
  readonly #pages = new Map<number, Page<Value>>();
  #last: Page<Value> | undefined;

  get(key: number): Value | undefined {
    return this.#pageOf(key)?.values[slotOf(key)];
  }

  /** The key must be absent. */
  add(key: number, value: Value): void {
    let page = this.#pageOf(key);
    if (!page) {
      page = this.#last = {
        number: Math.floor(key / PAGE_SIZE),
        values: EMPTY_PAGE.slice() as undefined[],
        count: 0,
      };
      this.#pages.set(page.number, page);
    }
    page.values[slotOf(key)] = value;
    page.count++;
  }

  /** The key must be present. */
  delete(key: number): void {
    const page = this.#pageOf(key)!;
    page.values[slotOf(key)] = undefined;
    if (--page.count > 0) return;
    this.#pages.delete(page.number);
    this.#last = undefined;
  }

  #pageOf(key: number): Page<Value> | undefined {
    const number = Math.floor(key / PAGE_SIZE);
    return this.#last?.number === number ? this.#last : (this.#last = this.#pages.get(number));
  }
}

const EMPTY_PAGE = Array.from({ length: PAGE_SIZE });
