import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBroker } from '../helpers/broker.js';

test('closing while other pool threads are still starting leaves the process whole', async (t) => {
  for (let round = 0; round < 4; round++) {
    const { broker } = await openBroker(t, { dataDir: false, threads: 4 });
    const consumer = await broker.consumer({ stationName: 'events', consumerName: 'reader' });
    await consumer.consume({ module: 'data:text/javascript,export default () => {}' });
    await broker.close();
    assert.equal(broker.isConnected(), false);
  }
});
