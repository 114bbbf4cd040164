import { after, before, describe } from 'node:test';
import { closeBrowser, openBrowser, skip } from './browser.js';
import { overviewTests } from './overview.js';
import { stationTests } from './station.js';

describe('the dashboard in a browser', { skip }, () => {
  before(openBrowser);
  after(closeBrowser);
  overviewTests();
  stationTests();
});
