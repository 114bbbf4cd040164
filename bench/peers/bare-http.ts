import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Contender } from '../harness/contender.js';
import type { Order } from '../programs/http-client.js';
import { startClient } from '../ringstation/gateway.js';
import { LOOPBACK } from './server.js';

export const bareHttp: Contender = {
  name: 'bare HTTP server',
  note: 'The ceiling for a message a request: node:http reads each body from the same clients, and stores nothing.',
  async open({ payloads, tally }) {
    const server = createServer((request, response) => {
      const chunks: Buffer[] = [];
      request.on('data', (chunk: Buffer) => chunks.push(chunk));
      request.on('end', () => {
        tally.readBytes(Buffer.concat(chunks));
        response.end('{}');
      });
    });
    await once(server.listen(0, LOOPBACK), 'listening');
    const url = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
    const client = await startClient('http-client', { url, token: 'unused' }, payloads.sizeBytes);
    return {
      prepare: (count) => ({
        run: () => client.ask({ action: 'single', stationName: 'none', count } satisfies Order),
      }),
    };
  },
};
