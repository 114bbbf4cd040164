import type { Logger } from 'ringstation';
import { printable } from '../shared/text.js';

export const logger: Logger = {
  warn(_, message) {
    // The report and the dashboard list the dead letters.
    if (!message.includes('went to the dead letters')) console.error(printable(message));
  },
};
