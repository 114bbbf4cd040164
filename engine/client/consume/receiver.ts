import type { RingstationError } from '../../support/errors.js';

/** One way of receiving, from its start until it is stopped. */
export interface Receiver {
  /** Resolves once it is running. */
  readonly ready: Promise<void>;
  /** Starts nothing more and hands back the rest. Resolves when the running handlers have finished. */
  stop(): Promise<void>;
  /** Stops, and takes back the unsettled messages uncharged. Their signals abort with `reason`. */
  abandon(reason: RingstationError): void;
}

export interface MessageName {
  partition: number;
  sequence: number;
  msgId: string | undefined;
  deliveryCount: number;
}

export interface ReceiverEvents {
  /** A handler threw, or what it produced was refused. Without `names`, it was `setup` or `teardown`. */
  failed(thrown: unknown, names?: MessageName[]): void;
  /** It cannot go on. */
  ended(reason: RingstationError): void;
}
