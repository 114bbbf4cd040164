import { parseArgs } from 'node:util';
import { CommandError, typedPath, wholeNumber } from '../shared/command.js';

export function readOptions() {
  const { values } = parseArgs({
    options: {
      host: { type: 'string', default: '127.0.0.1' },
      port: { type: 'string', default: '8080' },
      'data-dir': { type: 'string', default: 'ringstation-data' },
      'forward-to': { type: 'string' },
      attempts: { type: 'string', default: '10' },
      'retry-ms': { type: 'string', default: '1000' },
      'resend-dead-letters': { type: 'boolean', default: false },
    },
  });
  const forwardTo = values['forward-to'];
  if (forwardTo !== undefined && !(/^https?:\/\//i.test(forwardTo) && URL.canParse(forwardTo)))
    throw new CommandError(`--forward-to takes an http or https URL, and got "${forwardTo}".`);
  // Node would take an empty host to mean every interface.
  if (values.host === '') throw new CommandError('--host takes an address, such as 127.0.0.1.');
  return {
    host: values.host,
    port: wholeNumber('port', values.port, 0, 65_535),
    dataDir: typedPath(values['data-dir']),
    forwardTo,
    attempts: wholeNumber('attempts', values.attempts, 1),
    retryMs: wholeNumber('retry-ms', values['retry-ms'], 1),
    resendsDeadLetters: values['resend-dead-letters'],
  };
}
