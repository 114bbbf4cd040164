// The work of the compressor and of the pool, on the test's own thread.
import { compressSegment } from '../../engine/log/compression.js';
import { loadHopWork } from '../../engine/steps/hop-work.js';
import { Codecs } from '../../engine/validation/codecs.js';
import { ignore } from '../../engine/support/promises.js';
import { toWire } from '../../engine/support/errors.js';
import { portPair } from './event-loop.ts';

export function compressorThread({ loop, random, trace }) {
  const [thread, parent] = portPair(loop, random);
  parent.on('message', (job) => {
    try {
      parent.postMessage({ result: compressSegment(job, ignore) });
      trace.count('segments compressed');
    } catch (error) {
      parent.postMessage({ error: toWire(error) });
    }
  });
  return thread;
}

/** Runs the job once for each thread that it would have, so that their results overtake each other. */
export function poolJob({ client, settings }, job, parallelism, events) {
  const load = () =>
    loadHopWork(
      job,
      {
        client,
        codecs: new Codecs(client.schemas.withId),
        hasHandled: new Int32Array(1),
        publishers: { openStation: (name) => client.openStation(name, settings.defaults.station) },
      },
      events,
    );
  const started = Promise.all(Array.from({ length: parallelism }, load)).then((works) =>
    works.flatMap((work) => work.start(1) ?? []),
  );
  const each = (act) => started.then((receivers) => Promise.all(receivers.map(act)));
  return {
    keepAlive: ignore,
    ready: each((receiver) => receiver.ready),
    stop: () => each((receiver) => receiver.stop()).catch(ignore),
    abandon: (reason) => void each((receiver) => receiver.abandon(reason)).catch(ignore),
  };
}
