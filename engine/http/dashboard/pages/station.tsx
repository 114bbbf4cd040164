import { bytes, counted, duration, whole } from '../format.js';
import type { Figures, Station } from '../live/figures.js';
import type { History } from '../live/history.js';
import { DeadLetters } from '../messages/dead-letters.js';
import { MessageBrowser } from '../messages/message-browser.js';
import { ActivityCharts } from '../parts/charts.js';
import { Icon } from '../parts/icon.js';
import { Alert, Placeholder } from '../parts/notices.js';
import { Tiles } from '../parts/tiles.js';
import { Pipeline } from '../picture/picture.js';
import { linkTo, OVERVIEW_LINK, type StationRoute, type Tab } from '../route.js';
import { Groups, Options, Steps } from './station-tables.js';

const TABS: [Tab, string][] = [
  ['activity', 'Activity'],
  ['messages', 'Messages'],
  ['dead-letters', 'Dead letters'],
];

interface StationPageProps {
  route: StationRoute;
  figures: Figures;
  history: History;
}

export function StationPage({ route: { name, tab }, figures, history }: StationPageProps) {
  const station = figures.stations.get(name);
  if (!station) return <Missing name={name} figures={figures} />;
  const blocked = [...station.functions, ...station.sinks].find(({ error }) => error);
  return (
    <>
      <Heading station={station} />
      <nav class="tabs" aria-label="Station">
        {TABS.map(([target, title]) => (
          <a href={linkTo(name, target)} aria-current={target === tab ? 'page' : undefined}>
            {title}
            {target === 'dead-letters' && station.deadLetters > 0 && (
              <span class="badge bad">{whole(station.deadLetters)}</span>
            )}
          </a>
        ))}
      </nav>
      {blocked && (
        <Alert>
          “{blocked.name}” is blocked: {blocked.error}
        </Alert>
      )}
      {tab === 'messages' && <MessageBrowser station={station} />}
      {tab === 'dead-letters' && <DeadLetters station={station} />}
      {tab === 'activity' && (
        <>
          <Tiles activity={station} stations={[station]} />
          <div class="charts">
            <ActivityCharts timeline={history.stations.get(name)!} />
          </div>
          <Groups station={station} />
          <Steps station={station} />
          <Pipeline stations={figures.stations} around={station} />
          <Options station={station} />
        </>
      )}
    </>
  );
}

function Missing({ name, figures }: { name: string; figures: Figures }) {
  const reason = figures.unavailable.find((station) => station.name === name)?.message;
  const back = (
    <a class="button" href={OVERVIEW_LINK}>
      All stations
    </a>
  );
  return (
    <Placeholder
      icon={reason ? 'warning' : 'search'}
      title={reason ? 'This station cannot be read' : 'No such station'}
      action={back}
    >
      {reason ?? `There is no station “${name}”. It may have been destroyed.`}
    </Placeholder>
  );
}

const Heading = ({ station: { name, options } }: { station: Station }) => (
  <header class="heading">
    <a href={OVERVIEW_LINK}>Stations</a>
    <Icon name="chevron" />
    <h1>{name}</h1>
    <ul>
      <li class="badge">{options.storageType === 'memory' ? 'memory' : `disk, ${options.durability}`}</li>
      <li class="badge">{counted(Number(options.partitionsNumber), 'partition')}</li>
      <li class="badge">keeps {retentionOf(options)}</li>
      {options.schemaName && <li class="badge">schema {options.schemaName}</li>}
    </ul>
  </header>
);

function retentionOf({ retentionType, retentionValue }: Station['options']): string {
  if (retentionType === 'ack_based') return 'until acked';
  if (retentionValue === 'Infinity') return 'everything';
  if (retentionType === 'messages') return counted(retentionValue, 'message');
  if (retentionType === 'settled_age_sec') return `${duration(retentionValue)}, and until acked`;
  return retentionType === 'bytes' ? bytes(retentionValue) : duration(retentionValue);
}
