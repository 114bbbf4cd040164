import assert from 'node:assert/strict';
import { chromium } from 'playwright-core';
import { serve } from 'ringstation/http';
import { defer, openBroker, tempDir } from '../../helpers/broker.js';
import { needsProgram } from '../../helpers/needs-program.js';

export const TOKEN = 'a+token/for=the-tests-0123456789';
const program = needsProgram('chromium', 'sudo apt-get install chromium');
export const { skip } = program;

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
];

let browser;
let page;
let problems;
const origins = new Set();

/** The tests take turns with one tab, which is costly to open. Each has a port, and so storage, of its own. */
export async function openBrowser() {
  browser = await chromium.launch({ executablePath: program.path, args: FLAGS });
  page = await browser.newPage();
  await page.clock.install();
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && problems.push(line.text()));
  page.on('request', (request) => origins.has(new URL(request.url()).origin) || problems.push(request.url()));
}

export const closeBrowser = () => browser?.close();

/** The test fails if the page throws, breaks its policy, or asks another server. */
export async function openPage(t, url, { width = 900, colorScheme = 'light' } = {}) {
  problems = [];
  origins.add(new URL(url).origin);
  defer(t, () => assert.deepEqual(problems, []));
  await page.setViewportSize({ width, height: 500 });
  await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
  await page.goto(url);
  return page;
}

export async function serveBroker(t, broker, options = {}) {
  const server = await serve(broker, { port: 0, token: TOKEN, ...options });
  defer(t, () => server.close());
  return server;
}

/** A broker that `fill` has prepared, its server, and a page that is signed in, at `route`. */
export async function openDashboard(t, fill, route = '', options = {}) {
  const { broker } = await openBroker(t, { archiveDir: tempDir(t) });
  await fill(broker);
  const server = await serveBroker(t, broker);
  const page = await openPage(t, server.dashboardUrl, options);
  await page.getByText('Live', { exact: true }).waitFor();
  if (route) await page.evaluate((hash) => (location.hash = hash), `#/stations/${route}`);
  return { broker, server, page };
}
