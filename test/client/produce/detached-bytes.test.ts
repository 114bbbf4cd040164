// Such bytes cannot be copied, and a frame that has counted them gives its other messages the wrong results.
import assert from 'node:assert/strict';
import { readValues, storedAt, testOnBoth } from '../../stores/local/station/helpers.js';

function unreadableBytes() {
  const moved = new Uint8Array(4);
  structuredClone(moved.buffer, { transfer: [moved.buffer] });
  const cutOff = new Uint8Array(new ArrayBuffer(8, { maxByteLength: 8 }), 4, 4);
  cutOff.buffer.resize(2);
  return [moved, cutOff];
}

testOnBoth('bytes without memory are refused, and nothing is stored', {}, async (scene) => {
  const { broker, station, producer } = scene;
  for (const message of unreadableBytes()) {
    const serializing = await broker.producer({ stationName: station.name, serialize: () => message });
    for (const text of ['1', '2']) void producer.produce({ message: text, asyncProduce: true });
    const calls = [
      producer.produce({ message, asyncProduce: true }),
      producer.produce({ message }),
      producer.produceBatch([{ message: '0' }, { message }]),
      serializing.produce({ message: 0 }),
    ];
    await Promise.all(calls.map((call) => assert.rejects(call, { code: 'INVALID_MESSAGE' })));
  }
  assert.deepEqual(await producer.produce({ message: '3' }), storedAt(5));
  assert.deepEqual(await readValues(station), [1, 2, 1, 2, 3]);
  assert.deepEqual(await producer.produceBatch([{ message: new Uint8Array(0) }]), [storedAt(6)]);
});
