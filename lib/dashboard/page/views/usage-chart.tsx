import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { Empty } from '../parts/basics.tsx';
import { Chart } from '../parts/chart.tsx';
import { type QueueRow, shareOf } from '../state/queue-tree.ts';
import type { Scope } from '../state/scope.ts';
import { bandsOf, historyBounds } from '../state/usage-history.ts';

export function UsageChart({ scope: { history, type }, row }: { scope: Scope; row: QueueRow }): JSX.Element {
  const path = row.queue.queuename;
  const samples = useMemo(
    () => ({ timesMs: history.map((sample) => sample.timeMs), bands: bandsOf(history, row.queue, type) }),
    [history, row, type],
  );
  if (!history.at(-1)?.used.has(path)) {
    return <Empty title="No history">The page follows the {historyBounds.queuesMax} queues nearest to root.</Empty>;
  }
  const { max, guaranteed } = shareOf(row, type);
  return <Chart label={`${type} used by ${path} over time`} type={type} top={max ?? guaranteed ?? 0} {...samples} />;
}
