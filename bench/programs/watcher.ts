// Makes the requests of an open dashboard and of a scraper, each second, for as long as it is told to watch.
import assert from 'node:assert/strict';
import { call, type Endpoint } from './request.js';
import { answerRequests, given, say } from './talk.js';

const PERIOD_MS = 1000;

const endpoint = given<Endpoint>();
let isWatching = false;
let looks: Promise<void>[] = [];

async function look(): Promise<void> {
  const [stats, metrics] = await Promise.all([call(endpoint, '/stats'), call(endpoint, '/metrics')]);
  assert(stats.includes('"stations"') && metrics.includes('ringstation_group_lag'));
}

// The clock runs freely, so that a stretch of any length gets its fair share of the requests.
setInterval(() => isWatching && looks.push(look()), PERIOD_MS);
await look();
say('ready');

// The answer is the number of looks since the last one.
await answerRequests(async (shallWatch: boolean) => {
  isWatching = shallWatch;
  const made = looks;
  looks = [];
  return (await Promise.all(made)).length;
});
