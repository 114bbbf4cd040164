import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { textOf } from '../../helpers/lists.ts';

const NAMES = ['north', 'south'];
const FIRST_RETENTION_SECONDS = 1_000_000_000;

/** Creates, changes, fills and destroys stations, and adds schemas. A crash leaves each change made or not made. */
export class CatalogWorkload {
  traits = {};
  /** The states that may be found: the last that was confirmed or seen, and that of a change under way. */
  #candidates = [{ stations: {}, schemaVersions: 0 }];
  #serial = 0;

  async open({ broker }) {
    const found = { stations: {}, schemaVersions: (await broker.schemas())[0]?.versions ?? 0 };
    for (const name of NAMES) {
      const station = await broker.findStation(name);
      if (!station) continue;
      const texts = (await station.read()).map(textOf);
      found.stations[name] = { retentionValue: station.options.retentionValue, texts };
    }
    assert.ok(
      this.#candidates.some((state) => isDeepStrictEqual(state, found)),
      `found ${JSON.stringify(found)}, which is none of ${JSON.stringify(this.#candidates)}`,
    );
    this.#candidates = [found];
  }

  async step(life) {
    if (this.#candidates.length > 1) return;
    const next = structuredClone(this.#candidates[0]);
    this.#candidates.push(next);
    await this.#change(life, next);
    this.#candidates = [next];
    life.trace.count('catalog changes');
  }

  ended() {}

  finish() {}

  /** Makes one change, to `state` at once and to the broker in its own time. */
  async #change({ broker, random }, state) {
    const name = random.pick(NAMES);
    const serial = ++this.#serial;
    const retentionValue = FIRST_RETENTION_SECONDS + serial;
    const action = state.stations[name]
      ? random.pick(['produce', 'produce', 'update', 'destroy', 'schema'])
      : 'create';
    switch (action) {
      case 'create':
        state.stations[name] = { retentionValue, texts: [] };
        return broker.station({ name, retentionValue });
      case 'produce':
        state.stations[name].texts.push(`m${serial}`);
        return broker.produce({ stationName: name, message: `m${serial}` });
      case 'update':
        state.stations[name].retentionValue = retentionValue;
        return (await broker.findStation(name)).update({ retentionValue });
      case 'destroy':
        delete state.stations[name];
        return (await broker.findStation(name)).destroy();
      default:
        state.schemaVersions++;
        return broker.createSchema({
          schemaName: 'reading',
          schemaType: 'avro',
          schemaContent: { type: 'fixed', name: 'Reading', size: serial },
        });
    }
  }
}
