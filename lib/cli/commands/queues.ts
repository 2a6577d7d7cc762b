import type { Command } from 'commander';
import type { QueueBody } from '../../api/bodies.ts';
import { addExamples, addPartitionOptions, openCluster, type PartitionOptions } from '../cluster.ts';
import { type Cell, formatAmounts, renderTable } from '../table.ts';

export function define(command: Command): void {
  command
    .description('Show the queue tree, with usage against each guarantee and max.')
    .argument('[queue]', 'the full path of the queue to start from', 'root');
  addExamples(addPartitionOptions(command), 'queues', 'queues root.research --stack Fairlead --json').action(run);
}

async function run(queue: string, options: PartitionOptions): Promise<void> {
  const cluster = await openCluster(options);
  const partition = await cluster.partitionPath(options.partition);
  const json = await cluster.text(`${partition}/queue/${encodeURIComponent(queue)}?subtree`);
  const headings = ['QUEUE', 'RUNNING APPS', 'ALLOCATED', 'PENDING', 'GUARANTEED', 'MAX'];
  console.log(options.json ? json : renderTable(headings, rowsOf(JSON.parse(json), 0)));
}

function rowsOf(queue: QueueBody, depth: number): Cell[][] {
  const name = depth === 0 ? queue.queuename : queue.queuename.slice(queue.queuename.lastIndexOf('.') + 1);
  const notes = [queue.isManaged ? '' : ' (dynamic)', queue.status === 'Draining' ? ' (draining)' : ''];
  const running = `${queue.runningApps ?? 0}${queue.maxRunningApps ? `/${queue.maxRunningApps}` : ''}`;
  const amounts = [queue.allocatedResource, queue.pendingResource, queue.guaranteedResource, queue.maxResource];
  return [
    ['  '.repeat(depth) + name + notes.join(''), running, ...amounts.map(formatAmounts)],
    ...(queue.children ?? []).flatMap((child) => rowsOf(child, depth + 1)),
  ];
}
