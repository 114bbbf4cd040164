import { workerData } from 'node:worker_threads';
import { Writer } from '../engine/embedded/writer/writer.js';
import type { WriterData } from '../engine/serving/protocol.js';

export const writer = new Writer(workerData as WriterData);
