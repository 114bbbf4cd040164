import { LogWorkload } from './log.js';

/** Several stations that are written at the same moments, so that their rounds go through the write-ahead log. */
export class StationsWorkload {
  #stations;

  constructor(random, traits) {
    this.#stations = ['events', 'orders', 'clicks'].map(
      (name) => new LogWorkload(random, { atMostOnce: false, ...traits, name }),
    );
    this.traits = this.#stations.map((station) => station.traits);
  }

  async open(life) {
    for (const station of this.#stations) await station.open(life);
  }

  async step(life) {
    for (let rounds = life.random.between(1, 3); rounds > 0; rounds--) {
      const busy = this.#stations.filter(() => life.random.chance(0.8));
      await Promise.all(busy.map((station) => life.attempt(() => station.step(life))));
    }
  }

  ended(life, lostPower) {
    for (const station of this.#stations) station.ended(life, lostPower);
  }

  async finish(life) {
    for (const station of this.#stations) await station.finish(life);
  }
}
