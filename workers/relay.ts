import { workerData, type MessagePort } from 'node:worker_threads';
import { ServingThread } from '../engine/broker/serving-thread.js';
import type { JetStreamOptions } from '../engine/protocol/server-settings.js';
import { JetStreamStore } from '../engine/stores/jetstream/jetstream-store.js';

const { port, ...options } = workerData as JetStreamOptions & { port: MessagePort };

export const thread = new ServingThread(port, (...shared) => new JetStreamStore(options, ...shared));
