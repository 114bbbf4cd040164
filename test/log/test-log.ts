import { FrameBuilder } from '../../engine/frame/frame-builder.js';
import { DiskVolume } from '../../engine/log/disk-volume.js';
import { Log } from '../../engine/log/log.js';
import { defer } from '../helpers/broker.js';
import { FaultyDisk } from './faulty-disk.js';

export function openVolume(t, disk = new FaultyDisk()) {
  const volume = new DiskVolume(disk.fs);
  defer(t, () => volume.closeAll());
  return volume;
}

/** A log that is not closed unless the test closes it, so opening its directory again is a crash. */
export function openLog(t, directory, disk = new FaultyDisk()) {
  const warnings = [];
  const warn = (message) => warnings.push(message);
  const log = new Log({ volume: openVolume(t, disk), directory, segmentBytes: 1024 * 1024, warn });
  const append = (...texts) => {
    const builder = new FrameBuilder();
    for (const text of texts) builder.add(text, undefined);
    return log.append(builder.finish());
  };
  const confirm = (...texts) => {
    const sequence = append(...texts);
    log.file.sync();
    log.confirmedEnd = log.end;
    return sequence;
  };
  const textAt = (sequence) => {
    const frame = log.segments.frameAt(sequence);
    return frame.payloads.textAt(sequence - frame.sequence);
  };
  const texts = () =>
    [...log.gone.gaps(1, log.end)].flatMap(([from, to]) =>
      Array.from({ length: to - from }, (_, index) => textAt(from + index)),
    );
  return { log, warnings, append, confirm, textAt, texts };
}
