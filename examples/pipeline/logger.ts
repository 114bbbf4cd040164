import type { Logger } from 'ringstation';
import { printable } from '../shared/terminal.js';

export const logger: Logger = {
  warn({ event }, message) {
    // The report and the dashboard list the dead letters.
    if (event !== 'deadLetter') console.error(printable(message));
  },
};
