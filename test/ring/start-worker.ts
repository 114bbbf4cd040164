import { Worker } from 'node:worker_threads';
import { defer } from '../helpers/broker.js';

/** Runs a fixture on a thread that ends with the test. */
export function startWorker(t, name, workerData) {
  const transferList = workerData.shared ? [workerData.shared.port] : [];
  const url = new URL(`./fixtures/${name}`, import.meta.url);
  const worker = new Worker(url, { workerData, transferList, execArgv: [] });
  defer(t, () => worker.terminate());
  return worker;
}
