import { Writable } from 'node:stream';
import { Tally } from '../../workload/tally.js';

export default function lineReader(workerData: { tally: SharedArrayBuffer }): Writable {
  const tally = new Tally(workerData.tally);
  let unfinishedLine = '';
  return new Writable({
    decodeStrings: false,
    write(chunk: string, _encoding, done) {
      let from = 0;
      for (let end = chunk.indexOf('\n'); end !== -1; end = chunk.indexOf('\n', from)) {
        tally.readText(unfinishedLine + chunk.slice(from, end));
        unfinishedLine = '';
        from = end + 1;
      }
      unfinishedLine += chunk.slice(from);
      done();
    },
  });
}
