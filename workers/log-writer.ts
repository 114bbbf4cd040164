import { workerData, type MessagePort } from 'node:worker_threads';
import { ServingThread } from '../engine/broker/serving-thread.js';
import type { LocalOptions } from '../engine/protocol/calls.js';
import { LocalStore } from '../engine/stores/local/local-store.js';

const { port, ...options } = workerData as LocalOptions & { port: MessagePort };

export const thread = new ServingThread(port, (services) => new LocalStore(options, services));
