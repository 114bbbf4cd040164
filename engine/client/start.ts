import { MessageChannel } from 'node:worker_threads';
import { RingstationError } from '../support/errors.js';
import { startThread } from '../support/threads.js';
import { Client, type ClientHandle, type Warn } from './client.js';

const usedPorts = new WeakSet<object>();

/** Starts the thread that serves all the others, and resolves once it has opened its storage. */
export function startServingThread(
  name: 'log-writer' | 'relay',
  options: object,
  warn: Warn,
): Promise<Client> {
  const { port1, port2 } = new MessageChannel();

  const thread = startThread(name, { workerData: { ...options, port: port1 }, transferList: [port1] });
  thread.on('error', (error) => warn(`The ${name} thread failed: ${error.stack}`, { event: 'writer' }));
  thread.unref();
  return Client.connect(port2, warn, thread);
}

/** Reaches a serving thread that another thread has started. */
export function joinServingThread({ port }: ClientHandle, warn: Warn): Promise<Client> {
  if (usedPorts.has(port))
    throw new RingstationError(
      'INVALID_OPTION',
      'This shared handle has been used. Call broker.share() for each connect().',
    );
  usedPorts.add(port);
  return Client.connect(port, warn);
}
