import { randomUUID } from 'node:crypto';
import { Program } from '../harness/program.js';
import type { Rig } from './contender.js';

/** Starts the gateway on a free loopback port, and a program as its client. Both end with the contender. */
export async function serveTo(programName: string, { broker, payloads }: Rig): Promise<Program> {
  const { serve } = await import('ringstation/http');
  const { url, token } = await serve(broker, { port: 0, token: randomUUID() });
  const client = Program.start(programName, { url, token, sizeBytes: payloads.sizeBytes });
  await client.next();
  return client;
}
