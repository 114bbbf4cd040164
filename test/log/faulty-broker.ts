import { MessageChannel } from 'node:worker_threads';
import { Broker } from '../../engine/api/broker.js';
import { connectSettings } from '../../engine/api/options/connect-options.js';
import { Writer } from '../../engine/embedded/writer/writer.js';
import { ClientBackend } from '../../engine/serving/client/backend.js';
import { defer, tempDir } from '../support/broker.js';
import { FaultyDisk } from './faulty-disk.js';

/** A broker whose writer runs on this thread, over a disk that the test can break. */
export async function openFaultyBroker(t, options = {}) {
  const dataDir = tempDir(t);
  const disk = new FaultyDisk();
  const warnings = [];
  const settings = connectSettings({ dataDir, logger: { warn() {} }, ...options });
  const { port1, port2 } = new MessageChannel();
  const stationDefaults = settings.defaults.station;
  const writer = new Writer({ port: port1, dataDir, maxStations: 16, stationDefaults }, disk.fs);
  const backend = await ClientBackend.connect(port2, (message) => warnings.push(message));
  const broker = new Broker(backend, settings, undefined);
  const close = () => broker.close({ timeoutMs: 100 }).finally(() => writer.shutDown(0));
  defer(t, close);
  const produce = (message, more = {}) => broker.produce({ stationName: 'events', message, ...more });
  return { broker, dataDir, disk, warnings, produce, close };
}
