import { bookQueue } from '../books/queues.ts';
import type { Cluster } from '../cluster.ts';
import { delays } from '../delays.ts';
import { inArrivalOrder, setMember } from '../structures/collections.ts';
import { reportQueue } from './events.ts';
import type { Queue } from './queue.ts';

export function updateSweepable(queue: Queue): void {
  const { spec } = queue;
  const isEmpty = queue.children.size === 0 && queue.applications.size === 0;
  setMember(
    queue.partition.cluster.sweepable,
    queue,
    !queue.removed && isEmpty && (spec.isDraining || !spec.isManaged),
  );
}

/** Sweeps fall on a fixed beat from registration, but one that would find nothing is no deadline. */
export function nextSweepAt({ setup, sweepable, now }: Cluster): number {
  if (!setup || sweepable.size === 0) return Infinity;
  return now + delays.queueSweep - ((now - setup.registeredAt) % delays.queueSweep);
}

/** Deletes the empty dynamic and draining queues, children before their parents. */
export function sweepQueues(cluster: Cluster): void {
  while (cluster.sweepable.size > 0) {
    for (const queue of inArrivalOrder(cluster.sweepable)) {
      cluster.journal.touch(queue);
      bookQueue(queue, -1);
      reportQueue(queue, { change: 'REMOVE', detail: queue.spec.isManaged ? undefined : 'QUEUE_DYNAMIC' });
    }
  }
}
