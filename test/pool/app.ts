import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { defer, tempDir } from '../helpers/broker.js';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** A project that uses the built package. Its main.js runs `body` with a `broker` of one pool thread. */
export function writeApp(t, body, files) {
  const directory = tempDir(t);
  const main = `
    import { connect } from 'ringstation';
    const broker = await connect({ dataDir: false, threads: 1, logger: { warn() {} } });
    const produce = (stationName, message = {}) => broker.produce({ stationName, message });
    const consume = async (stationName, file, options) => {
      const consumer = await broker.consumer({ stationName, consumerName: 'reader', ...options });
      await consumer.consume({ module: new URL(file, import.meta.url) });
      return consumer;
    };
    const until = async (condition) => {
      while (!(await condition())) await new Promise((resolve) => setTimeout(resolve, 10));
    };
    ${body}
    await broker.close();`;
  for (const [name, text] of Object.entries({
    'package.json': '{"type":"module"}',
    'main.js': main,
    ...files,
  })) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  }
  mkdirSync(join(directory, 'node_modules'), { recursive: true });
  symlinkSync(root, join(directory, 'node_modules/ringstation'), 'junction');
  symlinkSync(join(root, 'node_modules/tsx'), join(directory, 'node_modules/tsx'), 'junction');
  return directory;
}

/** Its output is not read until `finish` is called. */
export function startApp(t, cwd, args = ['main.js'], { command = process.execPath, ...options } = {}) {
  const child = spawn(command, args, { cwd, timeout: 30_000, killSignal: 'SIGKILL', ...options });
  const exited = once(child, 'exit');
  defer(t, () => (child.kill('SIGKILL'), exited));
  const read = async (stream) =>
    stream?.readable ? (await stream.setEncoding('utf8').toArray()).join('') : '';
  const finish = async () => {
    const [stdout, stderr, [code]] = await Promise.all([read(child.stdout), read(child.stderr), exited]);
    return { code, stdout, stderr };
  };
  return { child, finish };
}

export const printed = (stdout, stderr = '') => ({ code: 0, stdout, stderr });
