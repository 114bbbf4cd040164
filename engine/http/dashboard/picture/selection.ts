// Which stations the picture has room for.
import { compareNames } from '../format.js';
import type { Station } from '../live/figures.js';

const MAX_STATIONS = 12;

type Stations = Map<string, Station>;

export function destinationsOf({ toStation, destinations }: Station['sinks'][number]): string[] {
  return toStation ? [toStation] : destinations.toSorted(compareNames);
}

function targetsOf({ sinks, options }: Station): string[] {
  return [...sinks.flatMap(destinationsOf), ...(options.dlsStation ? [options.dlsStation] : [])];
}

interface Selection {
  shown: Station[];
  /** How many more would be shown if there were room. */
  omitted: number;
}

/** Stations that have something attached: first those that feed others, each with all that is downstream of it. */
export function wholePipeline(stations: Stations): Selection {
  const all = [...stations.values()];
  const chosen = new Set<Station>();
  for (const start of all.filter((station) => targetsOf(station).length > 0)) {
    const queue = chosen.has(start) ? [] : [start];
    chosen.add(start);
    for (const station of queue) {
      for (const target of named(stations, targetsOf(station))) {
        if (!chosen.has(target)) queue.push(target);
        chosen.add(target);
      }
    }
  }
  for (const station of all) if (station.groups.length + station.functions.length > 0) chosen.add(station);
  return limited(chosen);
}

/** The station, those that it feeds, and those that feed it. */
export function surroundings(stations: Stations, centre: Station): Selection {
  const sources = [...stations.values()].filter((station) => targetsOf(station).includes(centre.name));
  const early = sources.slice(0, MAX_STATIONS / 2);
  return limited(new Set([centre, ...early, ...named(stations, targetsOf(centre)), ...sources]));
}

const named = (stations: Stations, names: string[]): Station[] =>
  names.flatMap((name) => stations.get(name) ?? []);

const limited = (chosen: Set<Station>): Selection => ({
  shown: [...chosen].slice(0, MAX_STATIONS),
  omitted: Math.max(0, chosen.size - MAX_STATIONS),
});
