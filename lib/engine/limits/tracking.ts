// Which group an application is charged to, and whether it counts against its user's and group's `maxapplications`.
import type { Application } from '../applications/application.ts';
import { revise } from '../books/changes.ts';
import type { Partition } from '../partition.ts';
import type { Queue } from '../queues/queue.ts';
import { inArrivalOrder } from '../structures/collections.ts';
import { reportLink } from './events.ts';
import type { QueueLimits } from './queue-limits.ts';

/** The group that the application is charged to, or would be if it chose now. */
export function groupOf(application: Application): string | null {
  const { trackedGroup } = application.progress;
  if (trackedGroup !== undefined) return trackedGroup;
  for (const queue of application.queue.lineage) {
    const group = queue.limits.groupAmong(application.spec.groups);
    if (group !== undefined) return group;
  }
  return null;
}

export function chooseGroup(application: Application): void {
  if (application.progress.trackedGroup !== undefined) return;
  revise(application, { trackedGroup: groupOf(application) });
  reportLink(application, 'SET');
}

export function startCounting(application: Application): void {
  chooseGroup(application);
  if (!application.progress.isCounted) revise(application, { isCounted: true });
}

/** Placeholders that outlast the real work keep the group, so that their release is taken from the right one. */
export function stopCounting(application: Application): void {
  if (application.progress.isCounted) revise(application, { isCounted: undefined });
  if (!application.hasPlaceholders) forgetGroup(application);
}

function forgetGroup(application: Application): void {
  if (application.progress.trackedGroup === undefined) return;
  reportLink(application, 'REMOVE');
  revise(application, { trackedGroup: undefined });
}

/** After a reload, applications whose group has lost a limit above them choose again. */
export function dropUnlimitedGroups(partition: Partition, before: ReadonlyMap<Queue, QueueLimits>): void {
  const hasLost = (queue: Queue, group: string): boolean =>
    before.get(queue)?.groups.has(group) === true && !queue.limits.groups.has(group);
  if (![...before].some(([queue, { groups }]) => [...groups.keys()].some((group) => hasLost(queue, group)))) return;
  for (const application of inArrivalOrder(partition.applications.values())) {
    const group = application.progress.trackedGroup;
    if (!group || !application.queue.lineage.some((queue) => hasLost(queue, group))) continue;
    for (const account of application.limited) partition.agenda.sleepers.wakeIn(account);
    forgetGroup(application);
    chooseGroup(application);
  }
}
