/** The part of pino's interface that the broker uses. */
export interface Logger {
  warn(fields: Record<string, unknown>, message: string): void;
}

export const STDERR_LOGGER: Logger = {
  warn(_, message) {
    // Messages quote users' text, which must not steer the terminal.
    console.error(`ringstation: ${message.replaceAll(/(?!\n)\p{Cc}/gu, '\uFFFD')}`);
  },
};
