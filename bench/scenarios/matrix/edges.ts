import type { Contender } from '../../harness/contender.js';
import { printCommand, produceCommand } from '../../ringstation/command-line.js';
import { drainingOverHttp, producingOverHttp } from '../../ringstation/gateway.js';
import { cell } from './cell.js';

export const SINGLE_REQUESTS = 5000;

/** Those that are also run with the smallest and the largest messages. */
export function mainEdgeCells(): Contender[] {
  return [
    produceCommand('CLI produce'),
    printCommand('CLI consume', { command: 'consume' }),
    printCommand('CLI tail', { command: 'tail' }),
    cell('HTTP produce/batch', { messages: 250_000, round: producingOverHttp('batch') }),
    cell('HTTP consume and ack', { messages: 50_000, round: drainingOverHttp }),
  ];
}

export function otherEdgeCells(): Contender[] {
  return [
    produceCommand('CLI produce with key and header', ['--key', 'customer-1', '--header', 'source=checkout']),
    { ...printCommand('CLI consume to a pipe', { command: 'consume', isPiped: true }), messages: 200_000 },
    { ...printCommand('CLI tail --json', { command: 'tail', isJson: true }), messages: 100_000 },
    cell('HTTP produce/batch with keys and headers', {
      messages: 50_000,
      round: producingOverHttp('envelopes'),
    }),
  ];
}

export function singleRequestCell(): Contender {
  return cell('HTTP produce/single', { messages: SINGLE_REQUESTS, round: producingOverHttp('single') });
}
