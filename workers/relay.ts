import { workerData } from 'node:worker_threads';
import { Relay, type RelayData } from '../engine/jetstream/relay.js';

export const relay = new Relay(workerData as RelayData);
