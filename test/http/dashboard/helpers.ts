import { until } from '../../helpers/until.js';

export const MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>';

export const button = (scope, name) => scope.getByRole('button', { name, exact: true });
export const region = (page, name) => page.getByRole('region', { name, exact: true });
export const shows = (locator, expected) =>
  until(async () => String(await locator.allTextContents()) === String(expected));
export const focused = (page) =>
  page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);

/** Gives the station `orders` a dead letter of the group `billing` for each reason. Resolves to its consumer. */
export async function makeDeadLetters(broker, reasons) {
  const consumer = await broker.consumer({ stationName: 'orders', consumerName: 'billing', batchSize: 100 });
  const producer = await broker.producer({ stationName: 'orders' });
  await producer.produceBatch(reasons.map((message) => ({ message })));
  for await (const message of consumer) {
    message.deadLetter(message.getData().toString());
    if (message.getSequenceNumber() === reasons.length) break;
  }
  await until(
    async () => (await (await broker.findStation('orders')).stats()).deadLetters === reasons.length,
  );
  return consumer;
}
