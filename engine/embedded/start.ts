import { MessageChannel } from 'node:worker_threads';
import type { Backend, BackendHandle } from '../backend/backend.js';
import { startThread } from '../support/threads.js';
import { EmbeddedBackend } from './client/backend.js';
import type { Warn } from './client/link.js';
import type { WriterData, WriterOptions } from './protocol.js';

/** Starts a writer thread, and resolves once it has recovered the data directory. */
export function startEmbedded(options: WriterOptions, warn: Warn): Promise<Backend> {
  const { port1, port2 } = new MessageChannel();
  const workerData: WriterData = { ...options, port: port1 };
  const thread = startThread('log-writer', { workerData, transferList: [port1] });
  thread.on('error', (error) => warn(`The log writer thread failed: ${error.stack}`, { event: 'writer' }));
  thread.unref();
  return EmbeddedBackend.connect(port2, warn, thread);
}

/** Reaches a writer that another thread has started. */
export function joinEmbedded({ port }: BackendHandle, warn: Warn): Promise<Backend> {
  return EmbeddedBackend.connect(port, warn);
}
