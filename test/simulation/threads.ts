// The work of the compressor and of the pool, on the test's own thread.
import { compressSegment } from '../../engine/log/compression.js';
import { loadHopWork } from '../../engine/pipeline/hop-work.js';
import { Codecs } from '../../engine/pipeline/schemas/codecs.js';
import { ignore } from '../../engine/support/deferred.js';
import { toWire } from '../../engine/support/wire-error.js';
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
export function poolJob({ backend, settings }, job, parallelism, events) {
  const load = () =>
    loadHopWork(
      job,
      {
        backend,
        codecs: new Codecs(backend),
        hasHandled: new Int32Array(1),
        openStation: (name) => backend.openStation(name, settings.defaults.station),
      },
      events,
    );
  const loaded = Promise.all(Array.from({ length: parallelism }, load));
  const each = (act) => loaded.then((works) => Promise.all(works.map(act)));
  return {
    keepAlive: ignore,
    ready: each((work) => work.start(1)),
    stop: () => each((work) => work.stop()).catch(ignore),
    abandon: (reason) => void each((work) => work.abandon(reason)).catch(ignore),
  };
}
