#!/usr/bin/env node
import { createWriteStream, fstatSync } from 'node:fs';
import { ENDING_SIGNALS, interruptOnSignals } from './interruption.js';
import { run } from './run.js';

/** After this long, another Ctrl-C ends a command that is still winding down. */
const PATIENCE_MS = 2000;
const STDOUT = 1;

const { signal } = interruptOnSignals();
signal.addEventListener('abort', () => {
  setTimeout(() => ENDING_SIGNALS.forEach((name) => process.removeAllListeners(name)), PATIENCE_MS).unref();
});

process.exitCode = await run(process.argv.slice(2), {
  get stdin() {
    return process.stdin;
  },
  // On a file, process.stdout takes a short write for a whole one.
  stdout: fstatSync(STDOUT).isFile()
    ? createWriteStream('', { fd: STDOUT, autoClose: false })
    : process.stdout,
  stderr: process.stderr,
  env: process.env,
  signal,
});
// What the signal cut short may still be waiting.
if (signal.aborted) process.exit();
