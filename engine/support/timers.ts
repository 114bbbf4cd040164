import { clearTimeout, setImmediate, setTimeout } from 'node:timers';

/** The real ones, for code on the program's threads: its tests may put fakes in place of the globals. */
export const timers = { setTimeout, clearTimeout, setImmediate, nextTick: process.nextTick.bind(process) };
