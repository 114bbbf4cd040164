import { connect } from 'ringstation';
import { serve } from 'ringstation/http';
import { logger } from '../logger.js';
import { produceForever } from './load.js';
import { declareShop } from './shop.js';

/** Serves the dashboard of a pipeline under load, until the signal aborts. */
export async function showDashboard(dataDir: string, port: number, signal: AbortSignal): Promise<void> {
  const broker = await connect({ dataDir, logger });
  try {
    const { name } = await declareShop(broker);
    const producer = await broker.producer<Buffer>({ stationName: name, onInvalid: 'deadLetter' });
    await using server = await serve(broker, { port, token: crypto.randomUUID() });
    console.error('A web shop’s events are flowing. Open the dashboard, and press Ctrl-C here to stop:\n');
    console.log(server.dashboardUrl);
    await produceForever(producer, signal);
  } finally {
    await broker.close();
  }
}
