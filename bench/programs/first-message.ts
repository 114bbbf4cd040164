import { readFileSync } from 'node:fs';
import { given, say } from './talk.js';

export interface FirstMessage {
  payloadPath: string;
  /** Without it, this measures Node's own start. */
  dataDir?: string;
}

const { payloadPath, dataDir } = given<FirstMessage>();
const message = readFileSync(payloadPath);

if (dataDir === undefined) {
  say('started');
} else {
  const { connect } = await import('ringstation');
  const broker = await connect({ dataDir });
  await broker.produce({ stationName: 'events', message });
  say('confirmed');
  await broker.close();
}
