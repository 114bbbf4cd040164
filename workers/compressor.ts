import { parentPort, workerData } from 'node:worker_threads';
import { compressSegment, type CompressionJob } from '../engine/log/compression.js';
import type { CompressorReply } from '../engine/stores/local/limits/compressor.js';
import { backgroundPace } from '../engine/support/background-pace.js';
import { toWire } from '../engine/support/errors.js';

const reply = (message: CompressorReply, ...moved: ArrayBuffer[]): void =>
  parentPort!.postMessage(message, moved);

parentPort!.on('message', (job: CompressionJob) => {
  try {
    const result = compressSegment(job, backgroundPace(workerData as Int32Array));
    reply({ result }, result.file.buffer as ArrayBuffer);
  } catch (error) {
    reply({ error: toWire(error) });
  }
});
