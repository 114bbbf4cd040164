import { createHash } from 'node:crypto';

/** Station ids and times in file names differ with every seed, and must not make two schedules distinct. */
const INCIDENTAL = /-[0-9a-f]{12,13}\b/g;

/** What happened in one schedule: the file calls, the faults, the cut points and what survived them. */
export class Trace {
  /** How often each kind of event happened. */
  counts = {};
  #parts = [];
  #print;

  constructor(print) {
    this.#print = print;
  }

  get hash() {
    return createHash('sha1').update(this.#parts.join().replaceAll(INCIDENTAL, '')).digest('base64');
  }

  call(syscall, path, numbers) {
    this.#parts.push(syscall, path, ...numbers);
    this.#print?.(`  ${syscall} ${path} ${numbers.join(' ')}`);
  }

  fate(fate) {
    this.#parts.push(fate);
    return fate;
  }

  event(name) {
    this.#parts.push(name);
    this.count(name);
  }

  count(name, count = 1) {
    this.counts[name] = (this.counts[name] ?? 0) + count;
    this.note(name);
  }

  note(text) {
    this.#print?.(text);
  }
}
