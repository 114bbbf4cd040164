import type { Message } from './message.js';

/** The messages of one lease that user code holds between ticks. They come in order of index. */
export class KeptMessages {
  count = 0;
  #messages: (Message<unknown> | undefined)[] = [];
  #firstIndex = 0;

  at(index: number): Message<unknown> | undefined {
    const at = index - this.#firstIndex;
    return at >= 0 && at < this.#messages.length ? this.#messages[at] : undefined;
  }

  /** Returns false if it is there already. */
  add(index: number, message: Message<unknown>): boolean {
    if (this.count === 0) this.#firstIndex = index;
    else if (this.at(index)) return false;
    this.#messages[index - this.#firstIndex] = message;
    this.count++;
    return true;
  }

  /** Returns false if it was not there. */
  delete(index: number): boolean {
    if (this.count === 0 || !this.at(index)) return false;
    this.#messages[index - this.#firstIndex] = undefined;
    this.count--;
    return true;
  }

  takeAll(): Message<unknown>[] {
    this.count = 0;
    return this.#messages.splice(0).filter((message) => message !== undefined);
  }
}
