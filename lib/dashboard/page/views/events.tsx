import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { fromWireResource } from '../../../protocol/wire.ts';
import { formatAmounts } from '../../../report/format.ts';
import { Badge, Card, Empty, Loaded } from '../parts/basics.tsx';
import { Chart } from '../parts/chart.tsx';
import { Search, Select } from '../parts/controls.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { describeChange, type EventLog, eventSubjects, followEvents, type LoggedEvent } from '../state/event-log.ts';
import { readAllocationHistory, readEvents } from '../state/rest.ts';
import type { Scope } from '../state/scope.ts';
import { pace, usePoll } from '../state/use-poll.ts';
import { choose } from '../state/use-route.ts';

const tones = { ADD: 'good', REMOVE: 'plain', SET: 'busy', NONE: 'plain' } as const;

const columns: Column<LoggedEvent>[] = [
  {
    title: 'Time',
    look: 'tight',
    cell: (event) => (
      <span class="quiet">
        {new Date(Number(event.timestampNano) / 1e6).toLocaleTimeString([], { hourCycle: 'h23' })}
      </span>
    ),
  },
  { title: 'Kind', look: 'tight', cell: (event) => eventSubjects[event.type] },
  { title: 'Subject', cell: (event) => event.objectID },
  {
    title: 'Change',
    look: 'tight',
    cell: (event) =>
      describeChange(event) && <Badge tone={tones[event.eventChangeType ?? 'NONE']}>{describeChange(event)}</Badge>,
  },
  {
    title: 'Details',
    cell: ({ referenceID, resource, message }) => (
      <>
        {referenceID}{' '}
        <span class="quiet">{[formatAmounts(fromWireResource(resource)), message].filter(Boolean).join(' · ')}</span>
      </>
    ),
  },
];

function Activity({ cluster }: { cluster: string }): JSX.Element {
  const history = usePoll('history', 60_000, async (signal) => {
    const points = await readAllocationHistory(cluster, signal);
    const values = points.map((point) => Number(point.totalContainers ?? 0));
    return { timesMs: points.map((point) => Number(point.timestamp) / 1e6), bands: [{ name: 'allocations', values }] };
  });
  return (
    <Card title="Allocations" note="all partitions, by the minute, for up to a day">
      <Loaded from={history}>
        {(samples) =>
          samples.timesMs.length < 2 ? (
            <Empty title="No history yet" />
          ) : (
            <Chart label="Allocations over time" type="allocations" {...samples} />
          )
        }
      </Loaded>
    </Card>
  );
}

export function EventsView({ route, place: { cluster } }: Scope): JSX.Element {
  const live = usePoll<EventLog>('events', pace.quickMs, (signal, last) =>
    followEvents(last, (start, count) => readEvents(cluster, start, count, signal)),
  );
  const [paused, setPaused] = useState<EventLog>();
  const needle = route.search?.trim().toLowerCase() ?? '';
  const matches = (event: LoggedEvent): boolean =>
    event.type === (route.show ?? event.type) &&
    [event.objectID, event.referenceID, event.message, describeChange(event)].join(' ').toLowerCase().includes(needle);
  const tools = (
    <>
      <Select
        label="Kind"
        value={route.show ?? ''}
        options={[['', 'All'], ...Object.entries(eventSubjects)]}
        onChoose={(show) => choose({ show })}
      />
      <Search label="Search events" value={route.search} />
      <button type="button" onClick={() => setPaused(paused ? undefined : live.data)}>
        {paused ? 'Resume' : 'Pause'}
      </button>
    </>
  );
  return (
    <div class="content">
      <Activity cluster={cluster} />
      <Card title="Latest events" note={paused ? 'paused' : 'all partitions, newest first'} tools={tools}>
        <Loaded from={paused ? { data: paused } : live}>
          {({ events }) => {
            const rows = events.filter(matches);
            if (rows.length > 0) return <Table rows={rows} columns={columns} keyOf={(event) => String(event.id)} />;
            return (
              <Empty title={events.length > 0 ? 'No event matches' : 'No events yet'}>
                A deployment keeps queue events, and other kinds only if it chooses them.
              </Empty>
            );
          }}
        </Loaded>
      </Card>
    </div>
  );
}
