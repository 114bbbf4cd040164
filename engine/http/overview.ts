import type { Broker, BrokerStats, StationSettings, StationStats } from '../index.js';

export type StationReport = StationStats & { options: StationSettings };

export interface Overview extends Omit<BrokerStats, 'stations'> {
  stations: StationReport[];
}

/** The broker's statistics, with each station's options. One that comes or goes between the two calls is left out. */
export async function overviewOf(broker: Broker): Promise<Overview> {
  const [stats, stations] = await Promise.all([broker.stats(), broker.stations()]);
  const options = new Map(stations.map((station) => [station.name, station.options]));
  return {
    ...stats,
    stations: stats.stations
      .filter(({ name }) => options.has(name))
      .map((station) => ({ ...station, options: options.get(station.name)! })),
  };
}
