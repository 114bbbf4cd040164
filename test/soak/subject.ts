import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { until } from '../helpers/until.js';
import { REPORT_FD } from './app/report.js';
import { Audit } from './audit.js';

const NODE_OPTIONS = `--require ${JSON.stringify(join(import.meta.dirname, 'app/heap-probe.cjs'))}`;
/** Only a hang takes this long. On an overloaded machine a drain can take minutes. */
const PATIENCE_MS = 600_000;
const EXPECTED_WARNINGS = /^deadLetter:|^pool:|^handlerFailed:|unfinished write/;

/** The app on one data directory, through all its restarts. Every method rejects once anything has gone wrong. */
export class Subject {
  audit = new Audit();
  dataDir;
  /** The app's last report of each measure. */
  usage = {};
  #env;
  #child;
  /** How the process ended, once all its reports are read. */
  #end;
  #isExpectedToEnd = false;
  #unansweredCount = 0;
  #stderr = '';
  #failure;

  /** `loadFactor` scales the rate of every stream. The window for ids must outlast several slow restarts. */
  constructor(dataDir, { loadFactor = 1, idWindowMs = PATIENCE_MS } = {}) {
    this.dataDir = dataDir;
    this.#env = {
      ...process.env,
      NODE_OPTIONS,
      LOAD_FACTOR: String(loadFactor),
      ID_WINDOW_MS: String(idWindowMs),
    };
  }

  /** Does not wait for the broker to open. */
  start() {
    const args = [
      '--expose-gc',
      join(import.meta.dirname, 'app/main.js'),
      this.dataDir,
      JSON.stringify(this.audit.nextNumbers),
    ];
    this.#child = spawn(process.execPath, args, {
      env: this.#env,
      stdio: ['pipe', 'inherit', 'pipe', 'pipe'],
    });
    this.#end = undefined;
    this.#isExpectedToEnd = false;
    this.#unansweredCount = 1;
    this.#child.stdin.on('error', (error) => (this.#failure ??= error));
    this.#child.stderr.setEncoding('utf8').on('data', (text) => (this.#stderr += text));
    this.#child.on('close', (code, signal) => (this.#end = { code, signal }));
    createInterface({ input: this.#child.stdio[REPORT_FD] }).on('line', (line) => {
      try {
        this.#take(...JSON.parse(line));
      } catch (error) {
        this.#failure ??= error;
      }
    });
  }

  ready() {
    return this.until(() => this.#unansweredCount === 0);
  }

  command(name) {
    this.#unansweredCount++;
    this.#child.stdin.write(`${name}\n`);
    return this.ready();
  }

  async kill() {
    await this.#endBy(() => this.#child.kill('SIGKILL'), { code: null, signal: 'SIGKILL' });
    this.audit.ended({ wasKilled: true });
  }

  async close() {
    await this.#endBy(() => this.#child.stdin.end(), { code: 0, signal: null });
    this.audit.ended({ wasKilled: false });
  }

  /** Leaves no process behind, whatever has happened. */
  async dispose() {
    if (this.#child?.kill('SIGKILL')) await once(this.#child, 'close');
  }

  until(condition) {
    const deadlineMs = performance.now() + PATIENCE_MS;
    return until(() => {
      if (this.#end && (this.#stderr || !this.#isExpectedToEnd))
        assert.fail(`The app ended with ${this.#end.signal ?? this.#end.code}:\n${this.#stderr}`);
      if (this.#failure) throw this.#failure;
      assert.ok(performance.now() < deadlineMs, `The app has kept the soak waiting for ${PATIENCE_MS} ms.`);
      return condition();
    }, Infinity);
  }

  async #endBy(action, expected) {
    this.#isExpectedToEnd = true;
    action();
    assert.deepEqual(await this.until(() => this.#end), expected);
  }

  #take(kind, ...fields) {
    if (kind === 'done') this.#unansweredCount--;
    else if (kind === 'usage') Object.assign(this.usage, fields[0]);
    else if (kind === 'warning') assert.match(fields.join(': '), EXPECTED_WARNINGS);
    else this.audit[kind](...fields);
  }
}
