// A webhook receiver that answers only once a delivery is on disk, and processes it afterwards, with retries.
//
//   node --import tsx examples/webhook/main.ts --forward-to http://127.0.0.1:3000/orders
//   curl -H 'X-Delivery-Id: 1' -d '{"order":42}' http://127.0.0.1:8080
//
// Without --forward-to it prints each delivery. --resend-dead-letters tries again those that it gave up on.
import { once } from 'node:events';
import { connect } from 'ringstation';
import { runCommand, withoutControls } from '../shared/command.js';
import { readOptions } from './options.js';
import { startReceiver } from './receiver.js';

const HOUR_MS = 60 * 60 * 1000;

await runCommand(async (signal) => {
  const interrupted = once(signal, 'abort');
  const { host, port, dataDir, forwardTo, attempts, retryMs, resendsDeadLetters } = readOptions();
  const broker = await connect({ dataDir });
  try {
    // A sender repeats a delivery whose answer it missed, perhaps hours later.
    const station = await broker.station({ name: 'webhooks', idempotencyWindowMs: 24 * HOUR_MS });
    const consumer = await broker.consumer({
      stationName: 'webhooks',
      consumerName: 'forward',
      // The handler mostly waits, so far more can run at once than there are threads.
      parallelism: 32,
      maxMsgDeliveries: attempts,
      retry: { mode: 'exponential', intervalMs: retryMs, maxIntervalMs: HOUR_MS, jitter: 0.2 },
    });
    consumer.on('error', (error) => console.error(withoutControls(error.message)));
    consumer.on('deadLetter', ({ headers, reason }) =>
      console.error(withoutControls(`Gave up on ${headers.deliveryId}: ${reason}`)),
    );
    await consumer.consume({ module: new URL('./forward.js', import.meta.url), inputs: { forwardTo } });
    if (resendsDeadLetters) console.log(`Dead letters sent again: ${await station.resendDeadLetters()}`);

    const receiver = await startReceiver(await broker.producer({ stationName: 'webhooks' }), host, port);
    console.log(`Listening on ${receiver.url}`);
    try {
      await Promise.race([interrupted, consumer.done]);
    } finally {
      console.log('Stopping');
      await receiver.close();
    }
  } finally {
    // Waits for the running handlers. What is still stored or due for a retry goes on at the next start.
    await broker.close();
  }
});
