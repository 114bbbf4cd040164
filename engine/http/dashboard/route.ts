export type Tab = 'activity' | 'messages' | 'dead-letters';

export interface StationRoute {
  name: string;
  tab: Tab;
}

export const OVERVIEW_LINK = '#/';

export function linkTo(station: string, tab: Tab = 'activity'): string {
  return `#/stations/${station}${tab === 'activity' ? '' : `/${tab}`}`;
}

/** Undefined for the overview. */
export function currentRoute(): StationRoute | undefined {
  const [, name, tab] = /^#\/stations\/([^/]+)(?:\/(messages|dead-letters))?/.exec(location.hash) ?? [];
  return name === undefined ? undefined : { name, tab: (tab as Tab | undefined) ?? 'activity' };
}
