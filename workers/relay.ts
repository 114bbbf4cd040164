import { workerData, type MessagePort } from 'node:worker_threads';
import { ServingThread } from '../engine/broker/serving-thread.js';
import type { JetStreamOptions } from '../engine/protocol/settings.js';
import { JetStreamStore } from '../engine/stores/jetstream/jetstream-store.js';

const { port, ...options } = workerData as JetStreamOptions & { port: MessagePort };

export const thread = new ServingThread(port, (services) => new JetStreamStore(options, services));
