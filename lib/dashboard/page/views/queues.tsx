import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { counted } from '../../../counted.ts';
import { formatNumber } from '../../../report/format.ts';
import { Amounts, Card, Empty, Facts } from '../parts/basics.tsx';
import { Search } from '../parts/controls.tsx';
import { LabelledMeter, MeterKey } from '../parts/meter.tsx';
import { Panel } from '../parts/panel.tsx';
import { shareOf, visibleRows } from '../state/queue-tree.ts';
import { linkTo } from '../state/route.ts';
import type { Scope } from '../state/scope.ts';
import { QueueTable } from './queue-table.tsx';
import { UsageChart } from './usage-chart.tsx';

function QueueDetails({ scope, path }: { scope: Scope; path: string }): JSX.Element {
  const row = scope.queues.find(({ queue }) => queue.queuename === path);
  if (!row) return <Empty title="No such queue">A dynamic queue is removed once it is empty.</Empty>;
  const { queue } = row;
  const running = formatNumber(queue.runningApps ?? 0);
  return (
    <>
      {scope.types.map((type) => (
        <LabelledMeter key={type} type={type} {...shareOf(row, type)} />
      ))}
      <h3>{scope.type} since this page was opened</h3>
      <UsageChart scope={scope} row={row} />
      <h3>Settings and state</h3>
      <Facts
        of={[
          ['Guaranteed', <Amounts key="guaranteed" of={queue.guaranteedResource} zeros />],
          ['Max', <Amounts key="max" of={queue.maxResource} zeros />],
          ['Waiting', <Amounts key="waiting" of={queue.pendingResource} />],
          ['Being preempted', <Amounts key="preempting" of={queue.preemptingResource} />],
          [
            'Running apps',
            queue.maxRunningApps ? `${running} of at most ${formatNumber(queue.maxRunningApps)}` : running,
          ],
          ['Order', queue.sortingPolicy],
          ['Preemption', queue.preemptionEnabled ? 'on' : 'off'],
          ...Object.entries(queue.properties ?? {}),
        ]}
      />
      <a class="onward" href={linkTo(scope.route, 'applications', { queue: path })}>
        Applications in this queue
      </a>
    </>
  );
}

export function QueuesView(scope: Scope): JSX.Element {
  const { route, queues } = scope;
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const toggle = (path: string): void => {
    const next = new Set(folded);
    if (!next.delete(path)) next.add(path);
    setFolded(next);
  };
  const rows = visibleRows(queues, folded, route.search ?? '');
  const tools = (
    <>
      <MeterKey />
      <Search label="Search queues" value={route.search} />
    </>
  );
  return (
    <>
      <div class="content">
        <Card title="Queue tree" note={counted(queues.length, 'queue')} tools={tools}>
          {rows.length === 0 ? (
            <Empty title="No queue matches" />
          ) : (
            <QueueTable scope={scope} rows={rows} folding={route.search ? undefined : { folded, toggle }} />
          )}
        </Card>
      </div>
      {route.open && (
        <Panel kind="Queue" name={route.open}>
          <QueueDetails scope={scope} path={route.open} />
        </Panel>
      )}
    </>
  );
}
