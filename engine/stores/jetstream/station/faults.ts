/** What keeps a station or a group from working at the moment, by the part that met it. Each is logged when it is met. */
export class Faults {
  readonly #warn: (message: string) => void;
  readonly #bySource = new Map<unknown, string>();

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
  }

  /** Undefined while there is none. */
  get summary(): string | undefined {
    return [...new Set(this.#bySource.values())].join(' ') || undefined;
  }

  report(source: unknown, message: string): void {
    if (this.#bySource.get(source) !== message) this.#warn(message);
    this.#bySource.set(source, message);
  }

  clear(source: unknown): void {
    this.#bySource.delete(source);
  }
}
