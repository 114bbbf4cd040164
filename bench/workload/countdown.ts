/** `done` resolves at the last of `count` ticks, and rejects at the first failure. */
export class Countdown {
  readonly done: Promise<void>;
  fail!: (error: unknown) => void;
  #resolve!: () => void;
  #remaining: number;

  constructor(count: number) {
    this.#remaining = count;
    this.done = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.fail = reject;
    });
  }

  readonly tick = (): void => {
    if (--this.#remaining === 0) this.#resolve();
  };
}
