import { perSecond, whole } from '../format.js';
import type { Station } from '../live/figures.js';
import { Card } from '../parts/card.js';
import { Placeholder } from '../parts/notices.js';
import { Table, type TableColumn } from '../parts/table.js';

type Group = Station['groups'][number];
type Step = Station['functions'][number] & { label: string; role: string };

const GROUP_COLUMNS: TableColumn<Group>[] = [
  { title: 'Name', cell: ({ name }) => name },
  {
    title: 'Consumers',
    style: 'number',
    cell: ({ consumers }) => (consumers > 0 ? whole(consumers) : <span class="badge warn">none</span>),
  },
  { title: 'Consumed', style: 'number', cell: ({ rate }) => perSecond(rate) },
  { title: 'Lag', style: 'number', cell: ({ lag }) => whole(lag) },
  { title: 'In flight', style: 'minor number', cell: ({ inFlight }) => whole(inFlight) },
  { title: 'Retrying', style: 'minor number', cell: ({ retrying }) => whole(retrying) },
  { title: 'Missed', style: 'minor number', cell: ({ missed }) => whole(missed) },
];

const STEP_COLUMNS: TableColumn<Step>[] = [
  {
    title: 'Name',
    cell: ({ label, role, error }) => (
      <>
        {label}
        <span class="badge minor">{role}</span>
        {error && (
          <span class="badge bad" title={error}>
            blocked
          </span>
        )}
      </>
    ),
  },
  { title: 'Rate', style: 'number', cell: ({ rate }) => perSecond(rate) },
  { title: 'Lag', style: 'number', cell: ({ lag }) => whole(lag) },
  { title: 'Passed on', style: 'minor number', cell: ({ processed }) => whole(processed) },
  { title: 'Skipped', style: 'minor number', cell: ({ skipped }) => whole(skipped) },
  { title: 'Failed', style: 'number', cell: ({ failed }) => whole(failed) },
];

export const Groups = ({ station: { groups } }: { station: Station }) => (
  <Card title="Groups">
    {groups.length > 0 ? (
      <Table columns={GROUP_COLUMNS} rows={groups} />
    ) : (
      <Placeholder icon="group" title="No groups">
        A group appears when its first consumer starts.
      </Placeholder>
    )}
  </Card>
);

export function Steps({ station: { functions, sinks } }: { station: Station }) {
  // A function and a sink may have the same name.
  const rowOf = (step: Station['functions'][number], role: string): Step => ({
    ...step,
    name: `${role} ${step.name}`,
    label: step.name,
    role,
  });
  const rows = [
    ...functions.map((step) => rowOf(step, 'function')),
    ...sinks.map((sink) =>
      rowOf(sink, sink.toStation ? `sink to ${sink.toStation}` : `sink by header ${sink.headerName}`),
    ),
  ];
  if (rows.length === 0) return null;
  return (
    <Card title="Functions and sinks">
      <Table columns={STEP_COLUMNS} rows={rows} />
    </Card>
  );
}

export const Options = ({ station: { options } }: { station: Station }) => (
  <Card title="Options">
    <dl class="options">
      {Object.entries(options).map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{typeof value === 'number' ? whole(value) : String(value) || 'none'}</dd>
        </div>
      ))}
    </dl>
  </Card>
);
