// Loaded before another program, it makes that one's last line its peak of resident memory.
import { isMainThread } from 'node:worker_threads';
import { peakRssMb } from '../harness/metrics.js';
import { say } from './talk.js';

if (isMainThread) process.on('exit', () => say(peakRssMb()));
