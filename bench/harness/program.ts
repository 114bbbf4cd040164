import assert from 'node:assert/strict';
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';

export function programPath(name: string): string {
  return fileURLToPath(new URL(`../programs/${name}.js`, import.meta.url));
}

/** A further Node process of a contender. The two exchange lines of JSON, which needs no channel to be set up. */
export class Program {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #lines: AsyncIterator<string>;
  readonly #ended: Promise<unknown[]>;

  /** Runs a file of `programs/`, which finds `given` with the function of that name. */
  static start(name: string, given: object): Program {
    return new Program([programPath(name), JSON.stringify(given)]);
  }

  constructor(nodeArgs: string[]) {
    this.#child = spawn(process.execPath, nodeArgs, { stdio: ['pipe', 'pipe', 'inherit'] });
    this.#lines = createInterface(this.#child.stdout)[Symbol.asyncIterator]();
    this.#ended = once(this.#child, 'close');
  }

  async next<Answer>(): Promise<Answer> {
    const line = await this.#lines.next();
    assert(!line.done, `${this.#child.spawnargs.join(' ')} ended without an answer`);
    return JSON.parse(line.value) as Answer;
  }

  ask<Answer>(request: unknown): Promise<Answer> {
    this.#child.stdin.write(`${JSON.stringify(request)}\n`);
    return this.next();
  }

  async succeeded(): Promise<void> {
    assert.deepEqual(await this.#ended, [0, null]);
  }

  async kill(): Promise<void> {
    this.#child.kill('SIGKILL');
    await this.#ended;
  }
}
