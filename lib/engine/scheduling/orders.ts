// The orders of child queues and of applications. Keys are worked out when something changes, not at each comparison.
import type { Application } from '../applications/application.ts';
import type { Queue } from '../queues/queue.ts';
import { compareVectors, NOTHING, type Vector } from '../resources/vector.ts';
import { compareText } from '../structures/collections.ts';

/** The largest ratio of usage to the guarantee, or else to the nearest max above. */
function shareOf(queue: Queue): number {
  const { values } = queue.allocated;
  let share = 0;
  for (let type = 0; type < values.length; type++) {
    const used = values[type] as number;
    if (used === 0) continue;
    let bound = queue.guaranteed;
    for (let above: Queue | undefined = queue; above && !bound?.types.includes(type); above = above.parent) {
      bound = above.max;
    }
    if (!bound?.types.includes(type)) continue;
    const divisor = bound.total.at(type);
    share = Math.max(share, divisor > 0 ? used / divisor : 1);
  }
  return share;
}

export function rankQueue(queue: Queue): void {
  const byPriority = queue.parent?.settings.sortByPriority;
  const share = shareOf(queue);
  queue.entry.rank = byPriority ? -queue.priority : share;
  queue.secondRank = byPriority ? share : -queue.priority;
}

export function breakQueueTie(a: Queue, b: Queue): number {
  if (a.secondRank !== b.secondRank) return a.secondRank - b.secondRank;
  for (const type of a.partition.cluster.types.byName) {
    const more = b.pending.minus(a.pending, type);
    if (more !== 0) return more;
  }
  return compareText(a.name, b.name);
}

export function compareQueues(a: Queue, b: Queue): number {
  return a.entry.rank - b.entry.rank || breakQueueTie(a, b);
}

/** Usage per type against the leaf's guarantee, largest first; which type a number came from plays no part. */
function usageOf(application: Application): Vector {
  const guaranteed = application.queue.guaranteed?.total;
  return application.real.values.map((used, type) => used / (guaranteed?.at(type) || 1)).sort((a, b) => b - a);
}

/** Takes the application out of its leaf's order if its keys have moved. */
export function rankApplication(application: Application): void {
  const { sortPolicy, sortByPriority } = application.queue.settings;
  const isFair = sortPolicy === 'fair';
  const submission = isFair ? 0 : application.progress.submittedAt;
  const first = sortByPriority ? -application.priority : submission;
  const usage = isFair ? usageOf(application) : NOTHING;
  // Applications that arrive in one millisecond still arrive in an order; only `creationTime` tags can truly tie.
  const canTie = isFair || application.progress.isBackdated;
  const last = sortByPriority ? submission : canTie ? -application.priority : Number.MAX_VALUE;
  const { entry } = application;
  if (first === entry.rank && last === application.lastRank && compareVectors(usage, application.usageRank) === 0)
    return;
  entry.set?.remove(entry);
  entry.rank = first;
  application.usageRank = usage;
  application.lastRank = last;
}

export function breakApplicationTie(a: Application, b: Application): number {
  return compareVectors(a.usageRank, b.usageRank) || a.lastRank - b.lastRank || a.serial - b.serial;
}

export function compareApplications(a: Application, b: Application): number {
  return a.entry.rank - b.entry.rank || breakApplicationTie(a, b);
}
