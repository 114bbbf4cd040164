// A preload, which is the one way to run code on the engine's threads. It tells what a thread holds after a full
// collection: far less noisy than resident memory, but blind to shared and native memory.
const { BroadcastChannel, threadId } = require('node:worker_threads');

/** The first thread that a broker starts. With the main thread, it is the only one that lives as long. */
const WRITER_THREAD_ID = 1;

function liveBytes() {
  // Buffers are freed one collection after their owners.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

if (threadId === WRITER_THREAD_ID) {
  const channel = new BroadcastChannel('heap');
  channel.onmessage = () => channel.postMessage(liveBytes());
  channel.unref();
}

exports.measureHeaps = async () => {
  const channel = new BroadcastChannel('heap');
  channel.postMessage('measure');
  const writerBytes = await new Promise((resolve) => (channel.onmessage = ({ data }) => resolve(data)));
  channel.close();
  return { appHeapBytes: liveBytes(), writerHeapBytes: writerBytes };
};
