/** Work that the serving thread does once it has heard everything that is waiting, however often it was asked for. */
export class Agenda {
  readonly #tasks = new Set<() => void>();
  #isScheduled = false;

  add(task: () => void): void {
    this.#tasks.add(task);
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(this.#run);
  }

  readonly #run = (): void => {
    for (const task of this.#tasks) {
      this.#tasks.delete(task);
      task();
    }
    this.#isScheduled = false;
  };
}
