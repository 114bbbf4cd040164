export const EXIT = { ok: 0, failure: 1, usage: 2, damage: 3 };

/** A failure that the user can act on, so it is shown without a stack. */
export class CommandError extends Error {}

/** The command line is wrong, whatever the state of the broker. */
export class UsageError extends CommandError {}
