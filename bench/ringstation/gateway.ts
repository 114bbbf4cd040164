import { randomUUID } from 'node:crypto';
import { Program } from '../harness/program.js';
import type { Order } from '../programs/http-client.js';
import type { Endpoint } from '../programs/request.js';
import type { Totals } from '../workload/tally.js';
import type { Rig, RoundBuilder } from './contender.js';
import { draining, producing } from './rounds.js';

let client: Promise<Program> | undefined;

export async function startClient(
  programName: string,
  endpoint: Endpoint,
  sizeBytes: number,
): Promise<Program> {
  const program = Program.start(programName, { url: endpoint.url, token: endpoint.token, sizeBytes });
  await program.next();
  return program;
}

/** The contender's one gateway, on a free loopback port, and a program as its client. Both end with the contender. */
export function serveTo(programName: string, { broker, payloads }: Rig): Promise<Program> {
  return (client ??= import('ringstation/http')
    .then(({ serve }) => serve(broker, { port: 0, token: randomUUID() }))
    .then((server) => startClient(programName, server, payloads.sizeBytes)));
}

const orderOf = (action: Order['action'], { station, count }: Rig): Order => ({
  action,
  stationName: station.name,
  count,
});

export function producingOverHttp(action: Exclude<Order['action'], 'receive'>): RoundBuilder {
  return async (rig) => {
    const sender = await serveTo('http-client', rig);
    return producing(() => sender.ask(orderOf(action, rig)))(rig);
  };
}

export const drainingOverHttp: RoundBuilder = async (rig) => {
  const reader = await serveTo('http-client', rig);
  return draining(async () => rig.tally.merge(await reader.ask<Totals>(orderOf('receive', rig))))(rig);
};
