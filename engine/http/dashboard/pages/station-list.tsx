import { useMemo, useState } from 'hono/jsx';
import { bytes, perSecond, whole } from '../format.js';
import { lagOf, type Station } from '../live/figures.js';
import type { History } from '../live/history.js';
import { Button } from '../parts/button.js';
import { Card } from '../parts/card.js';
import { Placeholder } from '../parts/notices.js';
import { Sparkline } from '../parts/sparkline.js';
import { Table, type TableColumn } from '../parts/table.js';
import { linkTo } from '../route.js';

const PAGE_LENGTH = 25;

interface Column extends TableColumn<Station> {
  /** Undefined for the order of names. */
  weigh?: (station: Station) => number | undefined;
}

/** Only one page is drawn, so a thousand stations cost no more than a few. */
export function StationList({ stations, history }: { stations: Station[]; history: History }) {
  const columns = useMemo(() => columnsFor(history), [history]);
  const [filter, setFilter] = useState('');
  const [wantedPage, setPage] = useState(0);
  // The weights are those at the click, so that rows do not move under the pointer or the focus.
  const [{ column, weights }, setOrder] = useState({
    column: columns[0]!,
    weights: new Map<string, number | undefined>(),
  });
  const onSort = (chosen: Column) => {
    setOrder({ column: chosen, weights: new Map(stations.map((one) => [one.name, chosen.weigh?.(one)])) });
    setPage(0);
  };

  const found = stations
    .filter(({ name }) => name.includes(filter))
    .sort((a, b) => (weights.get(b.name) ?? 0) - (weights.get(a.name) ?? 0));
  const lastPage = Math.max(0, Math.ceil(found.length / PAGE_LENGTH) - 1);
  const page = Math.min(wantedPage, lastPage);
  const rows = found.slice(page * PAGE_LENGTH, (page + 1) * PAGE_LENGTH);

  const search = (
    <input
      type="search"
      aria-label="Filter stations"
      placeholder="Filter by name"
      onInput={({ target }) => (
        setFilter((target as HTMLInputElement).value.trim().toLowerCase()),
        setPage(0)
      )}
    />
  );
  return (
    <Card title="Stations" tools={search}>
      {found.length === 0 ? (
        <Placeholder icon="search" title="No station matches">
          No name contains “{filter}”.
        </Placeholder>
      ) : (
        <Table
          columns={columns}
          rows={rows}
          sorting={{ column, order: column.weigh ? 'descending' : 'ascending', onSort }}
        />
      )}
      {lastPage > 0 && (
        <footer>
          <p>
            {whole(page * PAGE_LENGTH + 1)}–{whole(page * PAGE_LENGTH + rows.length)} of {whole(found.length)}
          </p>
          <Button isOff={page === 0} onPress={() => setPage(page - 1)}>
            Previous
          </Button>
          <Button isOff={page === lastPage} onPress={() => setPage(page + 1)}>
            Next
          </Button>
        </footer>
      )}
    </Card>
  );
}

function columnsFor(history: History): Column[] {
  const figure = <Value extends number | undefined>(
    title: string,
    weigh: (station: Station) => Value,
    format: (value: Value) => string,
    style: Column['style'] = 'minor number',
  ): Column => ({ title, weigh, style, cell: (station) => format(weigh(station)) });
  return [
    { title: 'Name', cell: (station) => <Name station={station} /> },
    {
      title: 'Produced',
      style: 'number',
      weigh: ({ produceRate }) => produceRate,
      cell: ({ name, produceRate }) => (
        <span class="trend">
          <Sparkline values={history.stations.get(name)!.columns.produceRate} />
          <span>{perSecond(produceRate)}</span>
        </span>
      ),
    },
    figure('Consumed', ({ consumeRate }) => consumeRate, perSecond),
    figure('Lag', lagOf, whole, 'number'),
    {
      title: 'Dead letters',
      style: 'number',
      weigh: ({ deadLetters }) => deadLetters,
      cell: ({ name, deadLetters }) =>
        deadLetters === 0 ? (
          '0'
        ) : (
          <a class="badge bad" href={linkTo(name, 'dead-letters')} title={`Dead letters of ${name}`}>
            {whole(deadLetters)}
          </a>
        ),
    },
    figure('Groups', ({ groups }) => groups.length, whole),
    figure('Messages', ({ messages }) => messages, whole),
    figure('Stored', ({ storedBytes }) => storedBytes, bytes),
  ];
}

const Name = ({ station: { name, options, functions, sinks } }: { station: Station }) => (
  <>
    <a href={linkTo(name)}>{name}</a>
    {options.storageType === 'memory' && <span class="badge minor">memory</span>}
    {[...functions, ...sinks].some(({ error }) => error) && <span class="badge bad">blocked</span>}
  </>
);
