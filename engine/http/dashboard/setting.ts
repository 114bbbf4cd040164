/** A value in the browser's storage. Where the browser refuses that, it lasts until the page is reloaded. */
export class Setting {
  readonly #area: 'localStorage' | 'sessionStorage';
  readonly #key: string;
  #value: string | undefined;

  constructor(area: 'localStorage' | 'sessionStorage', name: string) {
    this.#area = area;
    this.#key = `ringstation ${name}`;
    this.#withStorage((storage) => (this.#value = storage.getItem(this.#key) ?? undefined));
  }

  get value(): string | undefined {
    return this.#value;
  }

  set value(value: string | undefined) {
    this.#value = value;
    this.#withStorage((storage) =>
      value === undefined ? storage.removeItem(this.#key) : storage.setItem(this.#key, value),
    );
  }

  #withStorage(use: (storage: Storage) => void): void {
    try {
      use(window[this.#area]);
    } catch {
      // Site data is blocked, or full.
    }
  }
}
