import assert from 'node:assert/strict';
import { chromium } from 'playwright-core';
import { serve } from 'ringstation/http';
import { defer, openBroker } from '../support/broker.js';
import { needsProgram } from '../support/needs-program.js';

export const TOKEN = 'a+token/for=the-tests-0123456789';
export const { path: executablePath, skip } = needsProgram('chromium', 'sudo apt-get install chromium');

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
];
let launched;

/** All tests of a process share one browser. */
export const launch = () => (launched ??= chromium.launch({ executablePath, args: FLAGS }));

export async function closeBrowser() {
  await (await launched)?.close();
}

/** A page with storage of its own. The test fails if it throws, breaks its policy, or asks another server. */
export async function openPage(t, url, options = {}) {
  const context = await (await launch()).newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && problems.push(line.text()));
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) problems.push(request.url());
  });
  defer(t, async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });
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
  const { broker, dataDir } = await openBroker(t);
  await fill(broker);
  const server = await serveBroker(t, broker);
  const page = await openPage(t, server.dashboardUrl, options);
  await page.getByText('Live', { exact: true }).waitFor();
  if (route) await page.evaluate((hash) => (location.hash = hash), `#/stations/${route}`);
  return { broker, dataDir, server, page };
}
