import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { formatAmount, formatNumber } from '../../../report/format.ts';
import { Card, Empty, Loaded } from '../parts/basics.tsx';
import { Meter, MeterKey } from '../parts/meter.tsx';
import { groupingKeys } from '../state/node-groups.ts';
import { type QueueRow, shareOf } from '../state/queue-tree.ts';
import { readApplications, readNodes } from '../state/rest.ts';
import { linkTo } from '../state/route.ts';
import type { Scope } from '../state/scope.ts';
import { pace, usePoll } from '../state/use-poll.ts';
import { NodeMap, NoNodes } from './node-map.tsx';
import { QueueTable } from './queue-table.tsx';
import { UsageChart } from './usage-chart.tsx';
import { FirstReason } from './waiting.tsx';

const shown = { types: 3, queues: 9, waiting: 5, nodes: 1000 };

function ResourceTile({ root, type }: { root: QueueRow; type: string }): JSX.Element {
  const { used, waiting, ceiling } = shareOf(root, type);
  return (
    <li class="card tile">
      <h2>{type}</h2>
      <p>
        <b>{ceiling > 0 ? `${Math.floor((100 * used) / ceiling)}%` : '–'}</b>
        {formatAmount(type, used)} of {formatAmount(type, ceiling)}
      </p>
      <Meter type={type} used={used} ceiling={ceiling} />
      <small>{waiting > 0 ? `${formatAmount(type, waiting)} more asked for` : 'No more asked for'}</small>
    </li>
  );
}

function CountTile({
  title,
  count,
  unit,
  note,
}: {
  title: string;
  count: number;
  unit: string;
  note: string;
}): JSX.Element {
  return (
    <li class="card tile">
      <h2>{title}</h2>
      <p>
        <b>{formatNumber(count)}</b>
        {unit}
      </p>
      <small>{note}</small>
    </li>
  );
}

/** A few applications from each of the queues that want the most, since one queue's tend to share a reason. */
function WaitingNow({ route, place, queues, type }: Scope): JSX.Element {
  const paths = queues
    .filter(({ queue }) => queue.isLeaf && Object.values(queue.pendingResource ?? {}).some((amount) => amount > 0))
    .sort((a, b) => shareOf(b, type).waiting - shareOf(a, type).waiting)
    .slice(0, shown.waiting)
    .map(({ queue }) => queue.queuename);
  const waiting = usePoll(String(paths.length > 0), pace.slowMs, async (signal) => {
    const pages = paths.map((queue) =>
      readApplications(place, { show: 'waiting', queue, limit: shown.waiting }, signal),
    );
    const lists = (await Promise.all(pages)).map((page) => page.items);
    const inTurns = Array.from({ length: shown.waiting }, (_, turn) => lists.flatMap((list) => list[turn] ?? []));
    return inTurns.flat().slice(0, shown.waiting);
  });
  return (
    <Card title="Waiting" tools={<a href={linkTo(route, 'applications', { show: 'waiting' })}>All that wait</a>}>
      <Loaded from={waiting}>
        {(items) =>
          items.length === 0 ? (
            <Empty title="Nothing waits">Every ask has a node.</Empty>
          ) : (
            <ul class="reasons">
              {items.map(({ applicationID: open, queueName }) => (
                <li key={open}>
                  <a href={linkTo(route, 'applications', { show: 'waiting', open })}>{open}</a>{' '}
                  <small>{queueName}</small>
                  <FirstReason place={place} applicationID={open} withMessage />
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

function NodesAtAGlance(scope: Scope): JSX.Element {
  const { route, place, partition, type } = scope;
  const total = partition.totalNodes ?? 0;
  const nodes = usePoll('nodes', total > shown.nodes ? pace.slowMs : pace.quickMs, (signal) =>
    readNodes(place, signal, shown.nodes),
  );
  const groupBy = useMemo(() => groupingKeys(nodes.data ?? [])[0], [nodes.data]);
  const note =
    total > shown.nodes ? `the first ${formatNumber(shown.nodes)} of ${formatNumber(total)}` : `by ${type} in use`;
  return (
    <Card title="Nodes" note={note} tools={<a href={linkTo(route, 'nodes')}>All nodes</a>}>
      <Loaded from={nodes}>
        {(all) =>
          all.length === 0 ? (
            <NoNodes />
          ) : (
            <NodeMap
              nodes={all}
              type={type}
              groupBy={groupBy}
              onOpen={(open) => location.assign(linkTo(route, 'nodes', { open }))}
            />
          )
        }
      </Loaded>
    </Card>
  );
}

export function Overview(scope: Scope): JSX.Element {
  const { partition, queues, types, type } = scope;
  const [root] = queues;
  if (!root) return <Empty title="This partition has no queues" />;
  const byImportance = queues.toSorted((a, b) => a.depth - b.depth || shareOf(b, type).used - shareOf(a, type).used);
  const nearestRoot = new Set(byImportance.slice(0, shown.queues));
  return (
    <div class="content">
      <ul class="tiles">
        {types.slice(0, shown.types).map((name) => (
          <ResourceTile key={name} root={root} type={name} />
        ))}
        <CountTile
          title="Applications"
          count={partition.applications?.Running ?? 0}
          unit="running"
          note={`${formatNumber(partition.applications?.Accepted ?? 0)} yet to start`}
        />
        <CountTile
          title="Asks"
          count={partition.pendingAsks ?? 0}
          unit="waiting"
          note={`${formatNumber(partition.totalContainers ?? 0)} placed on ${formatNumber(partition.totalNodes ?? 0)} nodes`}
        />
      </ul>
      <div class="columns">
        <Card title="Usage" note={`${type} by queue, since this page was opened`}>
          <UsageChart scope={scope} row={root} />
        </Card>
        <NodesAtAGlance {...scope} />
        <Card
          title="Queues"
          note={queues.length > shown.queues ? `${shown.queues} of ${formatNumber(queues.length)}` : undefined}
          tools={<MeterKey />}
        >
          <QueueTable scope={scope} rows={queues.filter((row) => nearestRoot.has(row))} />
        </Card>
        <WaitingNow {...scope} />
      </div>
    </div>
  );
}
