/** Something that a peer needs is not installed. The message says how to install it. */
export class MissingError extends Error {}
