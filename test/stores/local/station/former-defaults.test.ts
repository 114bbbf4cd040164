import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { encodeFile, HEADER_BYTES } from '../../../../engine/log/file-header.js';
import { openBroker } from '../../../helpers/broker.js';

/** Version 0.3 wrote the same file, without saying which defaults it had. */
function storeAsFormerVersion(path) {
  const record = JSON.parse(readFileSync(path).subarray(HEADER_BYTES).toString());
  writeFileSync(
    path,
    encodeFile('station', [], Buffer.from(JSON.stringify({ ...record, defaults: undefined }))),
  );
}

test('a station that was stored with the former default retention gets the present one', async (t) => {
  const values = { 'by-default': 604_800, chosen: 86_400 };
  const { broker, dataDir } = await openBroker(t);
  for (const [name, retentionValue] of Object.entries(values))
    await broker.station({ name, retentionType: 'message_age_sec', retentionValue });
  await broker.close();
  for (const name of Object.keys(values)) storeAsFormerVersion(join(dataDir, 'stations', name, 'station'));

  const stations = await (await openBroker(t, { dataDir })).broker.stations();
  assert.deepEqual(
    stations.map(({ options }) => [options.retentionType, options.retentionValue]),
    [
      ['settled_age_sec', 604_800],
      ['message_age_sec', 86_400],
    ],
  );
});
