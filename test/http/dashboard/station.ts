import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { connect } from 'ringstation';
import { defer, openBroker } from '../../helpers/broker.js';
import { openDashboard, openPage, serveBroker } from './browser.js';
import { button, focused, makeDeadLetters, MARKUP, shows } from './helpers.js';

export function stationTests() {
  test('browses each partition and the archive, page by page', async (t) => {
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

    const station = await broker.findStation('orders');
    await station.update({ tieredStorageEnabled: true, retentionType: 'messages', retentionValue: 50 });
    await page.getByText('50 messages in partition 1').waitFor();
    await page.getByLabel('Archive').press('Space');
    await showsRun(1, 10);
    await page.getByLabel('Archive').press('Space');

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

  test('says why a station cannot be read, and why a read-only broker refuses a drop', async (t) => {
    const { broker, dataDir } = await openBroker(t);
    await makeDeadLetters(broker, ['kept']);
    await broker.station({ name: 'damaged' });
    writeFileSync(join(dataDir, 'stations/damaged/station'), 'not a station');
    const reader = await connect({ dataDir, readOnly: true });
    defer(t, () => reader.close());
    const page = await openPage(t, (await serveBroker(t, reader)).dashboardUrl);

    await page
      .getByRole('alert')
      .getByText(/1 station cannot be read.*damaged: /s)
      .waitFor();
    await page.getByTitle('Dead letters of orders').press('Enter');
    await button(page, 'Drop all').press('Enter');
    await button(page.getByRole('dialog'), 'Drop').press('Enter');
    await page
      .getByRole('alert')
      .getByText(/read.?only/i)
      .waitFor();
    await shows(page.locator('.reason'), ['kept']);
  });
}
