import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, describe, test } from 'node:test';
import { connect } from 'ringstation';
import { defer, openBroker } from '../support/broker.js';
import { until } from '../support/until.js';
import { closeBrowser, openDashboard, openPage, serveBroker, skip, TOKEN } from './browser.js';

const MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
const STEPS = new URL('../../examples/pipeline/live/steps.js', import.meta.url);

const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const region = (page, name) => page.getByRole('region', { name, exact: true });
const shows = (locator, expected) =>
  until(async () => String(await locator.allTextContents()) === String(expected));
const focused = (page) =>
  page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);

/** Gives the station `orders` a dead letter of the group `billing` for each reason. Resolves to its consumer. */
async function makeDeadLetters(broker, reasons) {
  const consumer = await broker.consumer({ stationName: 'orders', consumerName: 'billing', batchSize: 100 });
  const producer = await broker.producer({ stationName: 'orders' });
  await producer.produceBatch(reasons.map((message) => ({ message })));
  for await (const message of consumer) {
    message.deadLetter(message.getData().toString());
    if (message.getSequenceNumber() === reasons.length) break;
  }
  await until(async () => (await broker.stats()).stations[0].deadLetters === reasons.length);
  return consumer;
}

describe('the dashboard in a browser', { skip, concurrency: 2 }, () => {
  after(closeBrowser);

  test('signs in by form or link, under a prefix, and keeps the token out of the address', async (t) => {
    const { broker } = await openBroker(t);
    const server = await serveBroker(t, broker, { basePath: '/ops/queue' });
    const page = await openPage(t, server.url);
    const type = async (token) => (await page.getByLabel('Token').fill(token), page.keyboard.press('Enter'));

    for (const wrong of ['not-the-token', 'ключ']) {
      await type(wrong);
      await page.getByRole('alert').getByText('refused that token').waitFor();
    }
    await type(TOKEN);
    await page.getByText('No stations yet').waitFor();

    await button(page, 'Sign out').click();
    await page.getByLabel('Token').waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);

    await page.evaluate((token) => (location.hash = `token=${token}`), TOKEN);
    await page.getByText('No stations yet').waitFor();
    assert.equal(page.url(), server.url);
    await page.reload();
    await page.getByText('No stations yet').waitFor();
    assert.equal(await page.evaluate(() => localStorage.length + document.cookie.length), 0);
  });

  test('follows a pipeline live, and leaves the focus and the selection alone', async (t) => {
    const { broker, page } = await openDashboard(t, async (broker) => {
      await broker.attachFunction({
        stationName: 'events',
        name: 'classify',
        module: STEPS,
        export: 'classify',
        asJson: true,
      });
      await broker.attachSink({ stationName: 'events', name: 'route', headerName: 'destination' });
      await broker.attachSink({ stationName: 'orders', name: 'replay', toStation: 'events' });
      await (
        await broker.consumer({ stationName: 'orders', consumerName: 'billing' })
      ).fetch({ batchMaxTimeToWaitMs: 1 });
    });
    const stations = region(page, 'Stations');
    await stations.getByRole('link', { name: 'orders', exact: true }).focus();
    await stations.getByRole('heading').evaluate((heading) => getSelection().selectAllChildren(heading));

    await broker.station({ name: 'audit' });
    const producer = await broker.producer({ stationName: 'events' });
    await producer.produceBatch(Array.from({ length: 40 }, () => ({ message: { type: 'purchase' } })));
    await region(page, 'Throughput')
      .getByText(/Produced [1-9]\d*\/s/)
      .waitFor();
    await region(page, 'Lag').getByText('Groups 40').waitFor();
    await shows(stations.getByRole('rowheader'), ['audit', 'events', 'orders']);
    assert.equal(await focused(page), 'orders');
    assert.equal(await page.evaluate(() => getSelection().toString()), 'Stations');
    assert.equal(await region(page, 'Pool').getByRole('progressbar').count(), 2);

    const picture = region(page, 'Pipeline');
    const lefts = [];
    for (const name of [
      'function classify',
      'station events',
      'sink route',
      'station orders',
      'group billing',
    ])
      lefts.push((await picture.getByRole('link', { name }).boundingBox()).x);
    assert.deepEqual(
      lefts,
      [...new Set(lefts)].sort((a, b) => a - b),
    );
    assert.equal(await picture.locator('.arrow').count(), 6);

    await picture.getByRole('link', { name: 'group billing' }).press('Enter');
    const cells = region(page, 'Groups').getByRole('row', { name: 'billing' }).getByRole('cell');
    assert.equal(await cells.nth(2).textContent(), '40');
    assert.equal(await page.title(), 'orders · Ringstation');
    await (await broker.findStation('orders')).destroy();
    await page.getByText('No such station').waitFor();
  });

  test('stops polling while hidden, and says so while the server is away', async (t) => {
    const { broker, server, page } = await openDashboard(t, (broker) => broker.station({ name: 'orders' }));
    await page.clock.install();
    const setHidden = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(document, 'hidden', { value, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
      }, value);
    const polls = () => page.evaluate(() => window.polls);
    await setHidden(true);
    await page.evaluate(() => {
      const send = fetch;
      window.polls = 0;
      window.fetch = (...request) => (window.polls++, send(...request));
    });
    await page.clock.fastForward(60_000);
    assert.equal(await polls(), 0);

    await server.close();
    await setHidden(false);
    assert.ok((await polls()) > 0);
    await page.getByText('Disconnected').waitFor();
    await page.getByRole('alert').getByText('does not answer').waitFor();
    assert.ok(await page.getByRole('link', { name: 'orders' }).isVisible());

    await serveBroker(t, broker, { port: Number(new URL(server.url).port) });
    await page.getByText('Live', { exact: true }).waitFor();
    assert.equal(await page.getByRole('alert').count(), 0);
  });

  test('pages, filters and sorts many stations, on a narrow screen and in either theme', async (t) => {
    const names = Array.from({ length: 30 }, (_, index) => `s${10 + index}`);
    const fill = async (broker) => {
      for (const name of [...names, 'z'.repeat(128)]) await broker.station({ name, storageType: 'memory' });
      await makeDeadLetters(broker, ['no']);
    };
    const { page } = await openDashboard(t, fill, '', {
      viewport: { width: 360, height: 700 },
      colorScheme: 'dark',
    });
    const rows = region(page, 'Stations').getByRole('rowheader').getByRole('link');
    await shows(rows, ['orders', ...names.slice(0, 24)]);
    await button(page, 'Next').press('Enter');
    await shows(rows, [...names.slice(24), 'z'.repeat(128)]);
    assert.equal(await focused(page), 'Next');
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);

    await page.getByLabel('Filter stations').fill('S3');
    await shows(rows, names.slice(20));
    await page.getByLabel('Filter stations').fill(MARKUP);
    await page.getByText(`No name contains “${MARKUP}”`).waitFor();

    const scheme = () => page.evaluate(() => getComputedStyle(document.documentElement).colorScheme);
    assert.equal(await scheme(), 'dark');
    await button(page, 'Use the light theme').press('Enter');
    await page.reload();
    await button(page, 'Use the dark theme').waitFor();
    assert.equal(await scheme(), 'light');
  });

  test('browses every partition page by page', async (t) => {
    const fill = async (broker) => {
      await broker.station({ name: 'orders', partitionsNumber: 2 });
      const producer = await broker.producer({ stationName: 'orders' });
      await producer.produceBatch(
        Array.from({ length: 60 }, (_, n) => ({ message: `m${n + 1}`, producerPartitionNumber: 1 })),
      );
    };
    const { broker, page } = await openDashboard(t, fill, 'orders/messages');
    const showsRun = (first, last) =>
      shows(
        page.locator('.entry code'),
        Array.from({ length: last - first + 1 }, (_, n) => `m${first + n}`),
      );

    await showsRun(36, 60);
    for (const [name, first] of [
      ['Older', 11],
      ['Oldest', 1],
      ['Newer', 26],
    ]) {
      await button(page, name).press('Enter');
      await showsRun(first, first + 24);
    }
    await page.getByLabel('Go to sequence').fill('58');
    await page.keyboard.press('Enter');
    await showsRun(58, 60);

    await page.getByLabel('Partition').selectOption('2');
    await page.getByText('No messages here').waitFor();
    await broker.produce({ stationName: 'orders', message: 'm1', producerPartitionNumber: 2 });
    await showsRun(1, 1);
  });

  test('shows markup, JSON, binary and large payloads as text, and downloads them whole', async (t) => {
    const large = 'é'.repeat(300_000);
    const fill = async (broker) => {
      const producer = await broker.producer({ stationName: 'orders' });
      await producer.produceBatch([
        { message: MARKUP, headers: { [MARKUP]: MARKUP }, producerPartitionKey: MARKUP },
        { message: '{"id":12345678901234567890}' },
        { message: Buffer.from([0xff, 0x00, 0x41]) },
        { message: large },
      ]);
    };
    const { page } = await openDashboard(t, fill, 'orders/messages');
    const open = async (index) => {
      const entry = page.locator('.entry').nth(index);
      await entry.getByRole('button').press('Enter');
      return entry;
    };

    await shows(
      (await open(0)).locator('.details').getByText(MARKUP, { exact: true }),
      Array(4).fill(MARKUP),
    );
    assert.equal(await page.locator('main :is(img, script)').count(), 0);
    await shows((await open(1)).locator('pre'), '{\n  "id": 12345678901234567890\n}');
    assert.match(await (await open(2)).locator('pre').textContent(), /^0{8} {2}ff 00 41 +\.\.A$/);

    const entry = await open(3);
    await shows(entry.locator('pre'), large.slice(0, 32 * 1024));
    await entry.getByText('Only the start of 586 KiB is shown').waitFor();
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      button(entry, 'Download').press('Enter'),
    ]);
    assert.equal(download.suggestedFilename(), 'orders-1-4.txt');
    assert.equal(readFileSync(await download.path(), 'utf8'), large);
  });

  test('resends and drops dead letters, but only once that is confirmed', async (t) => {
    const reasons = [MARKUP, ...Array.from({ length: 26 }, (_, n) => `reason ${n + 2}`)];
    let consumer;
    const fill = async (broker) => (consumer = await makeDeadLetters(broker, reasons));
    const { broker, page } = await openDashboard(t, fill, 'orders/dead-letters');
    const listed = page.locator('.reason');
    const confirm = async (name, verb) => {
      await button(page, name).press('Enter');
      await button(page.getByRole('dialog'), verb).press('Enter');
    };

    await shows(listed, reasons.slice(0, 25));
    await button(page, 'Newer').press('Enter');
    await shows(listed, reasons.slice(25));
    await button(page, 'Older').press('Enter');

    await confirm('Drop all', 'Cancel');
    await button(page, 'Drop dead letter 1').press('Enter');
    await page.getByRole('dialog').press('Escape');
    assert.equal(await focused(page), 'Drop dead letter 1');

    await confirm('Drop dead letter 2', 'Drop');
    await page.getByText('Dropped 1 dead letter.').waitFor();
    await confirm('Resend dead letter 1', 'Resend');
    await shows(listed, reasons.slice(2));
    const [resent] = await consumer.fetch();
    assert.equal(resent.getData().toString(), MARKUP);

    await confirm('Drop all', 'Drop');
    await page.getByText('Dropped 25 dead letters.').waitFor();
    await page.getByText('No dead letters').waitFor();
    assert.deepEqual(await (await broker.findStation('orders')).deadLetters(), []);
  });

  test('shows why a read-only broker refuses a drop', async (t) => {
    const { broker, dataDir } = await openBroker(t);
    await makeDeadLetters(broker, ['kept']);
    const reader = await connect({ dataDir, readOnly: true });
    defer(t, () => reader.close());
    const page = await openPage(t, (await serveBroker(t, reader)).dashboardUrl);

    await page.getByTitle('Dead letters of orders').press('Enter');
    await button(page, 'Drop all').press('Enter');
    await button(page.getByRole('dialog'), 'Drop').press('Enter');
    await page
      .getByRole('alert')
      .getByText(/read.?only/i)
      .waitFor();
    await shows(page.locator('.reason'), ['kept']);
  });
});
