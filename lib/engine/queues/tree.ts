import { adoptQueueSpec, bookQueue } from '../books/queues.ts';
import type { Partition } from '../partition.ts';
import { sameQuota } from '../resources/bound.ts';
import { reportMax, reportQueue, wireBound } from './events.ts';
import { Queue, type QueueSpec } from './queue.ts';

export function createQueue(partition: Partition, parent: Queue | undefined, name: string, spec: QueueSpec): Queue {
  const { cluster } = partition;
  const queue = new Queue(cluster.nextSerial++, partition, parent, name, spec);
  cluster.journal.create(queue);
  bookQueue(queue, 1);
  reportQueue(queue, { change: 'ADD', detail: spec.isManaged ? undefined : 'QUEUE_DYNAMIC' });
  return queue;
}

export function respecifyQueue(queue: Queue, spec: QueueSpec): void {
  const before = queue.spec;
  if (JSON.stringify(before) === JSON.stringify(spec)) return;
  queue.partition.cluster.journal.touch(queue);
  adoptQueueSpec(queue, spec);
  if (before.isLeaf !== spec.isLeaf) {
    reportQueue(queue, { change: 'SET', detail: 'QUEUE_TYPE', message: `leaf queue: ${spec.isLeaf}` });
  }
  if (!sameQuota(before.max, spec.max)) reportMax(queue);
  if (!sameQuota(before.guaranteed, spec.guaranteed)) {
    reportQueue(queue, { change: 'SET', detail: 'QUEUE_GUARANTEED', resource: wireBound(queue, queue.guaranteed) });
  }
}

/** A queue below a draining queue, or below one that has become a leaf, drains with it. */
export function isClosed(queue: Queue): boolean {
  return queue.lineage.some((step) => step.spec.isDraining || (step !== queue && step.spec.isLeaf));
}
