import type { LetterNote } from '../../backend/records.js';
import { FrameBuilder } from '../../frame/frame-builder.js';
import type { Frame } from '../../frame/frame.js';
import { noteAt } from '../../frame/letter-note.js';
import type { Log } from '../../log/log.js';
import type { BurialNote, Buried } from '../../serving/dispatch/dispatched-group.js';
import { Alarm } from '../../support/alarm.js';
import { mayPass } from '../../support/errors.js';
import { messageOf } from '../../support/thrown.js';
import type { StationStore } from './station-store.js';

export interface Burial {
  readonly log: Log;
  readonly sequence: number;
  readonly note: BurialNote;
  readonly buried: Buried;
}

const RETRY_MS = 1000;
const UNREADABLE = -1;

/** Turns messages into dead letters. One that cannot be stored stays unsettled, and is tried again. */
export class Undertaker {
  readonly #station: StationStore;
  readonly #alarm = new Alarm(() => this.flush());
  #waiting: Burial[] = [];

  constructor(station: StationStore) {
    this.#station = station;
  }

  bury(burial: Burial): void {
    this.#waiting.push(burial);
    this.#station.services.agenda.add(this.flush);
  }

  readonly flush = (): void => {
    const waiting = this.#waiting;
    let done = 0;
    while (done < waiting.length && !this.#station.endedBy) {
      const count = this.#station.attempt('deadLetters', () => this.#storeFrame(waiting, done));
      if (count === undefined) {
        this.#alarm.ringWithin(RETRY_MS);
        break;
      }
      done += count;
    }
    this.#waiting = waiting.slice(done);
  };

  end(): void {
    this.#alarm.cancel();
  }

  /** A message that has been damaged since its delivery must not hold up the others. It stays unsettled. */
  #read(log: Log, sequence: number): Frame | undefined {
    try {
      return log.segments.frameAt(sequence);
    } catch (error) {
      if (mayPass(error)) throw error;
      this.#station.warn('deadLetters', messageOf(error));
      return undefined;
    }
  }

  /** Returns how many burials, from `first` on, it has dealt with. */
  #storeFrame(waiting: Burial[], first: number): number {
    const { committer, letters, settings } = this.#station;
    const builder = new FrameBuilder();
    const rows: (number | undefined)[] = [];
    while (first + rows.length < waiting.length && !builder.isFull) {
      const { log, sequence, note } = waiting[first + rows.length]!;
      const isKept = (note.kind !== 'poison' || settings.sendPoisonMsgToDls) && log.stores(sequence);
      const frame = isKept ? this.#read(log, sequence) : undefined;
      rows.push(frame ? builder.count : isKept ? UNREADABLE : undefined);
      if (!frame) continue;
      const row = sequence - frame.sequence;
      const origin = frame.notes
        ? { ...noteAt(frame, row), resentFrom: sequence }
        : {
            partition: note.partition,
            sequence,
            sentAtMs: frame.timeMs,
            resentFrom: 0,
            msgId: frame.msgIdAt(row),
          };

      const whole: LetterNote = { ...origin, ...note, partition: origin.partition };
      builder.addContentOf(frame, row).note(JSON.stringify(whole));
    }

    let frame: Uint8Array | undefined;
    if (builder.count > 0) {
      const bytes = builder.finish();
      committer.append(letters.log, bytes);
      frame = new Uint8Array(bytes);
    }
    const burials = waiting.slice(first, first + rows.length);
    committer.afterCommit((error) => {
      if (error) return;
      burials.forEach((burial, index) => {
        const row = rows[index];
        if (row === UNREADABLE) return;

        burial.buried(row === undefined ? undefined : { frame: frame!, row });
      });
      letters.noteConfirmed();
    });
    return rows.length;
  }
}
