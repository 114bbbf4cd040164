// The boxes and arrows for some stations: functions → station → sinks and groups.
import { brief, counted, perSecond } from '../format.js';
import type { Rate, Station } from '../live/figures.js';
import type { Link } from './layers.js';
import { destinationsOf } from './selection.js';

/** Of a station's groups, and of its sinks. */
const MAX_BRANCHES = 6;

export interface Box {
  id: string;
  kind: 'station' | 'function' | 'sink' | 'group' | 'more';
  name: string;
  detail: string;
  /** The station whose page tells more. */
  station: string;
  trouble?: 'bad' | 'warn' | undefined;
}

export interface Arrow extends Link {
  state: 'flowing' | 'still' | 'dead-letters';
}

interface Graph {
  boxes: Box[];
  arrows: Arrow[];
}

/** With a `centre`, the other stations show only what leads to it, and what it leads to. */
export function graphOf(stations: Station[], centre?: Station): Graph {
  const graph: Graph = { boxes: [], arrows: [] };
  const shown = new Map(stations.map((station) => [station.name, station]));
  const join = (from: string, to: string, rate: Rate) =>
    graph.arrows.push({ from, to, state: rate ? 'flowing' : 'still' });

  for (const station of stations) {
    const isWhole = !centre || station === centre;
    const add = (kind: Box['kind'], name: string, look: Pick<Box, 'detail' | 'trouble'>, key = name) => {
      const id = idOf(station.name, kind, key);
      graph.boxes.push({ id, kind, name, station: station.name, ...look });
      return id;
    };
    const addRest = (from: string, count: number, noun: string) =>
      count > 0 && join(from, add('more', counted(count, noun), { detail: 'not drawn' }, from + noun), 0);

    const chain = station.functions.map((step) => add('function', step.name, stepLook(step)));
    const own = add('station', station.name, stationLook(station));
    for (const [index, id] of chain.entries())
      join(id, chain[index + 1] ?? own, station.functions[index]!.rate);

    const sinks = station.sinks.filter((sink) => isWhole || destinationsOf(sink).includes(centre.name));
    for (const sink of sinks.slice(0, MAX_BRANCHES)) {
      const id = add('sink', sink.name, stepLook(sink));
      join(own, id, sink.rate);
      const names = isWhole ? destinationsOf(sink) : [centre.name];
      const targets = names.flatMap((name) => shown.get(name) ?? []);
      for (const target of targets) join(id, entranceOf(target), sink.rate && target.produceRate);
      addRest(id, names.length - targets.length, 'station');
    }
    addRest(own, sinks.length - MAX_BRANCHES, 'more sink');

    const groups = isWhole ? station.groups : [];
    for (const group of groups.slice(0, MAX_BRANCHES))
      join(own, add('group', group.name, groupLook(group)), group.rate);
    addRest(own, groups.length - MAX_BRANCHES, 'more group');

    const copiesTo = shown.get(station.options.dlsStation);
    if (copiesTo) graph.arrows.push({ from: own, to: entranceOf(copiesTo), state: 'dead-letters' });
  }
  // The layout keeps this order among boxes that have the same feeder.
  graph.boxes.sort((a, b) => Number(a.kind === 'more') - Number(b.kind === 'more'));
  return graph;
}

const idOf = (station: string, kind: Box['kind'], name: string): string => `${station} ${kind} ${name}`;

function entranceOf({ name, functions: [first] }: Station): string {
  return first ? idOf(name, 'function', first.name) : idOf(name, 'station', name);
}

function stationLook({ produceRate, deadLetters }: Station) {
  return { detail: `${perSecond(produceRate)}${deadLetters > 0 ? ` · ${brief(deadLetters)} dead` : ''}` };
}

function stepLook({ rate, lag, error }: Station['functions'][number]) {
  return error ? withLag('blocked', lag, 'bad') : withLag(perSecond(rate), lag);
}

function groupLook({ rate, lag, consumers }: Station['groups'][number]) {
  return consumers === 0 && !rate && lag > 0
    ? withLag('stopped', lag, 'warn')
    : withLag(perSecond(rate), lag);
}

const withLag = (state: string, lag: number, trouble?: Box['trouble']) => ({
  detail: `${state} · lag ${brief(lag)}`,
  trouble,
});
