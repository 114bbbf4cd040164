import { workerData } from 'node:worker_threads';
import type { WriterData } from '../engine/embedded/protocol.js';
import { Writer } from '../engine/embedded/writer/writer.js';

export const writer = new Writer(workerData as WriterData);
