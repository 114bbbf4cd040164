export const MAX_DELIVERIES = 3;

/** What one group of a one-partition station should do, in the plainest terms. */
export class Reference {
  /** Every message ever produced. A state is `ready`, `held`, `resting` or `settled`. */
  messages = [];
  /** As `sequence#deliveries`. */
  letters = [];
  #firstKept = 1;
  #retained = Infinity;
  readonly #ordered;

  constructor(ordered) {
    this.#ordered = ordered;
  }

  get kept() {
    return this.messages.slice(this.#firstKept - 1);
  }

  get unsettled() {
    return this.kept.filter(({ state }) => state !== 'settled');
  }

  /** The sequences that may be delivered now. */
  get deliverable() {
    const waitsFor = (later, earlier) =>
      earlier.sequence < later.sequence &&
      (this.#ordered === 'partition' || (this.#ordered === 'key' && later.key && later.key === earlier.key));
    const { unsettled } = this;
    return unsettled
      .filter((message) => message.state === 'ready' && !unsettled.some((other) => waitsFor(message, other)))
      .map(({ sequence }) => sequence);
  }

  produce(key) {
    this.messages.push({ sequence: this.messages.length + 1, key, state: 'ready', charged: 0 });
    this.retain(this.#retained);
  }

  retain(count) {
    this.#retained = count;
    this.#firstKept = Math.max(this.#firstKept, this.messages.length - count + 1);
  }

  isKept(sequence) {
    return sequence >= this.#firstKept;
  }

  /** Returns the delivery count. */
  deliver(sequence) {
    const message = this.messages[sequence - 1];
    message.state = 'held';
    return message.charged + 1;
  }

  settle(sequence, outcome) {
    const message = this.messages[sequence - 1];
    message.charged++;
    if (outcome === 'ack') message.state = 'settled';
    else if (outcome === 'deadLetter' || message.charged === MAX_DELIVERIES) {
      message.state = 'settled';
      this.letters.push(`${sequence}#${message.charged}`);
    } else message.state = outcome === 'longDelay' ? 'resting' : 'ready';
  }

  seek(sequence) {
    for (const message of this.messages)
      Object.assign(message, { state: message.sequence < sequence ? 'settled' : 'ready', charged: 0 });
  }

  restart() {
    for (const message of this.messages) if (message.state === 'held') message.state = 'ready';
  }
}
