import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { defer } from './broker.js';

/** What `exited` resolves to for a program that succeeds in silence. */
export const CLEAN_EXIT = { code: 0, signal: null, stdout: '', stderr: '' };

/** Runs a JavaScript file on plain Node. It is killed when the test ends. */
export function startProgram(t, url, args = [], options = {}) {
  const child = spawn(process.execPath, [fileURLToPath(url), ...args], options);
  const program = watch(child);
  defer(t, () => (child.kill('SIGKILL'), program.exited));
  return program;
}

/** Runs a shell's command line as a terminal does: `signal` reaches all of its processes, like Ctrl-C. */
export function startCommandLine(t, line, options = {}) {
  const child = spawn(line, { ...options, shell: true, detached: true });
  const program = Object.assign(watch(child), { signal: (name) => process.kill(-Number(child.pid), name) });
  // The shell may end before the others, which hold its output open.
  defer(t, () => (child.stdout.readable && program.signal('SIGKILL'), program.exited));
  return program;
}

function watch(child) {
  const exited = once(child, 'close').then(([code, signal]) => ({
    code,
    signal,
    stdout: program.stdout,
    stderr: program.stderr,
  }));
  const program = { child, stdout: '', stderr: '', exited };
  child.stdout.setEncoding('utf8').on('data', (text) => (program.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (program.stderr += text));
  return program;
}

/** The options of a program in which every thread first loads this CommonJS file. */
export const withPreload = (url) => ({
  env: { ...process.env, NODE_OPTIONS: `--require ${JSON.stringify(fileURLToPath(url))}` },
});
