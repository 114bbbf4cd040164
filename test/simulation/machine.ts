import { Directory } from './disk/directory.ts';
import { File } from './disk/file.ts';
import { MOUNT } from './disk/file-system.ts';
import { Life } from './life.ts';
import { Random } from './random.ts';
import { Trace } from './trace.ts';
import { WallClock } from './wall-clock.ts';

/** A simulated disk that holds `files`, by path, all synced. */
export function machineWith(files, random) {
  const root = new Directory();
  for (const [path, bytes] of files) {
    const names = path.split('/').slice(2);
    const file = names.reduce((parent, name, depth) => {
      if (!parent.cached.has(name))
        parent.change([name, depth < names.length - 1 ? new Directory() : new File()]);
      parent.sync();
      return parent.cached.get(name);
    }, root);
    file.change(0, bytes);
    file.sync(file.unsynced);
  }
  const trace = new Trace();
  return {
    root,
    random,
    trace,
    clock: new WallClock(random, trace),
    nowMs: 10_000,
    segmentBytes: 1024 * 1024,
  };
}

export function filesOn({ root }, path = MOUNT) {
  if (root instanceof File) return new Map([[path, Buffer.from(root.cached.view)]]);
  return new Map([...root.cached].flatMap(([name, node]) => [...filesOn({ root: node }, `${path}/${name}`)]));
}

/** Runs a program on the machine, and resolves to its result. */
export async function runOn(machine, program, cutAfterCalls = Infinity) {
  const life = new Life(machine, { faults: [], cutAfterCalls, expectsDamage: true });
  let result;
  await life.run(() => life.withoutExcuses(async () => (result = await program(life))));
  machine.nowMs = life.loop.nowMs + 1;
  return result;
}

/** Runs a program that has a broker, and closes that. */
export function runWithBroker(machine, program) {
  return runOn(machine, async (life) => {
    await life.connect();
    const result = await program(life);
    await life.close();
    return result;
  });
}

export const newMachine = () => machineWith([], new Random(1));
