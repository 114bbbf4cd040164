// What the page shows of the broker. Rates are differences between two replies, so the first has none.
import { sumOf } from '../../../support/collections.js';
import type { StationStatsReply, StatsReply } from '../../wire.js';
import { compareNames } from '../format.js';

/** Messages a second. */
export type Rate = number | undefined;

type Rated<Stats> = Stats & { rate: Rate };

export interface Activity {
  produceRate: Rate;
  /** By groups and sinks. */
  consumeRate: Rate;
  groupLag: number;
  /** Of the functions and sinks. */
  stepLag: number;
}

export interface Station extends StationStatsReply, Activity {
  groups: Rated<StationStatsReply['groups'][number]>[];
  functions: Rated<StationStatsReply['functions'][number]>[];
  sinks: Rated<StationStatsReply['sinks'][number]>[];
}

export interface Figures extends Activity {
  timeMs: number;
  /** In order of name. */
  stations: Map<string, Station>;
  unavailable: StatsReply['unavailable'];
  pool: {
    size: number;
    /** From 0 to 1, as is each thread's. */
    busy: number | undefined;
    threads: (StatsReply['pool']['threads'][number] & { busy: number | undefined })[];
  };
}

export const lagOf = ({ groupLag, stepLag }: Activity): number => groupLag + stepLag;

export function figuresOf(reply: StatsReply, before: Figures | undefined): Figures {
  const seconds = before && reply.timeMs > before.timeMs ? (reply.timeMs - before.timeMs) / 1000 : undefined;
  const stations = reply.stations
    .map((stats) => stationOf(stats, before?.stations.get(stats.name), seconds))
    .sort((a, b) => compareNames(a.name, b.name));
  return {
    timeMs: reply.timeMs,
    stations: new Map(stations.map((station) => [station.name, station])),
    produceRate: seconds && sumOf(stations, ({ produceRate }) => produceRate ?? 0),
    consumeRate: seconds && sumOf(stations, ({ consumeRate }) => consumeRate ?? 0),
    groupLag: sumOf(stations, ({ groupLag }) => groupLag),
    stepLag: sumOf(stations, ({ stepLag }) => stepLag),
    unavailable: reply.unavailable,
    pool: poolOf(reply.pool, before?.pool),
  };
}

function stationOf(
  now: StationStatsReply,
  before: Station | undefined,
  seconds: number | undefined,
): Station {
  // A count falls when a station is made anew or a group seeks back.
  const rateOf = (change: number): Rate => seconds && Math.max(0, change) / seconds;
  const rated = <Item extends { name: string }>(
    items: Item[],
    earlier: Item[] | undefined,
    changeOf: (item: Item, old: Item) => number,
  ): Rated<Item>[] => {
    const byName = new Map(earlier?.map((old) => [old.name, old]));
    return items.map((item) => {
      const old = byName.get(item.name);
      return { ...item, rate: old && rateOf(changeOf(item, old)) };
    });
  };
  const passedOn = (step: { processed: number }, old: { processed: number }) =>
    step.processed - old.processed;

  const produced = now.produced - (before?.produced ?? 0);
  // What has come in, and is neither waiting nor missed, has been settled.
  const groups = rated(
    now.groups,
    before?.groups,
    (group, old) => produced - (group.lag - old.lag) - (group.missed - old.missed),
  );
  const sinks = rated(now.sinks, before?.sinks, passedOn);
  return {
    ...now,
    groups,
    functions: rated(now.functions, before?.functions, passedOn),
    sinks,
    produceRate: before && rateOf(produced),
    consumeRate: before && seconds && sumOf([...groups, ...sinks], ({ rate }) => rate ?? 0),
    groupLag: sumOf(now.groups, ({ lag }) => lag),
    // A station's functions are one chain, and share one queue.
    stepLag: Math.max(0, ...now.functions.map(({ lag }) => lag)) + sumOf(now.sinks, ({ lag }) => lag),
  };
}

function poolOf(now: StatsReply['pool'], before: Figures['pool'] | undefined): Figures['pool'] {
  const threads = now.threads.map((thread) => {
    const old = before?.threads.find(({ id }) => id === thread.id) ?? thread;
    const activeMs = thread.activeMs - old.activeMs;
    const totalMs = activeMs + thread.idleMs - old.idleMs;
    return { ...thread, busy: totalMs > 0 ? Math.min(1, Math.max(0, activeMs / totalMs)) : undefined };
  });
  const busy = before && sumOf(threads, (thread) => thread.busy ?? 0) / Math.max(1, now.size);
  return { size: now.size, busy, threads };
}
