// The tests that an ask must pass before it may look for a node.
import type { Application } from '../applications/application.ts';
import type { Ask } from '../applications/ask.ts';
import type { Queue } from '../queues/queue.ts';
import { hasRoom } from '../resources/bound.ts';
import type { Vector } from '../resources/vector.ts';
import { Account } from './account.ts';
import { groupOf } from './tracking.ts';

export function freeSlots(queue: Queue): number {
  const { maxApplications } = queue;
  return maxApplications === 0 ? Infinity : maxApplications - queue.running - queue.starting.size;
}

export function freeAccountSlots({ limit, running }: Account): number {
  return limit?.applications ? limit.applications - running.size : Infinity;
}

export function needsQueueSlot({ progress }: Application): boolean {
  return progress.state === 'Accepted' && !progress.isStarting;
}

export function needsAccountSlot({ progress }: Application): boolean {
  return progress.state === 'Accepted' && !progress.isCounted;
}

export function queueWithoutSlot(application: Application): Queue | undefined {
  return needsQueueSlot(application) ? application.queue.lineage.find((queue) => freeSlots(queue) <= 0) : undefined;
}

export function accountWithoutSlot(application: Application, accounts = application.limited): Account | undefined {
  return needsAccountSlot(application) ? accounts.find((account) => freeAccountSlots(account) <= 0) : undefined;
}

export function mayStart(application: Application): boolean {
  return application.state !== 'Resuming' && !queueWithoutSlot(application) && !accountWithoutSlot(application);
}

export function accountWithoutRoom(application: Application, need: Vector): Account | undefined {
  const { limited } = application;
  for (let index = 0; index < limited.length; index++) {
    const account = limited[index] as Account;
    if (!hasRoom(account.limit?.resources, account.allocated, need)) return account;
  }
  return undefined;
}

/** An ask that requires a node makes its room there, so for it the size of the cluster is no limit. */
export function hasHeadroom(leaf: Queue, need: Vector, ignoresRoot = false): boolean {
  for (let queue: Queue | undefined = leaf; queue !== undefined; queue = queue.parent) {
    if (queue.max === undefined || (ignoresRoot && queue.parent === undefined)) continue;
    if (!hasRoom(queue.max, queue.allocated, need)) return false;
  }
  return true;
}

export function hasQuota({ application, shape, requiredNode }: Ask): boolean {
  const hasUserRoom = accountWithoutRoom(application, shape.vector) === undefined;
  return hasUserRoom && hasHeadroom(application.queue, shape.vector, requiredNode !== undefined);
}

/** For readers, which must choose nothing: the limited accounts, with those of the group that it would be given. */
export function foreseenAccounts(application: Application): readonly Account[] {
  const group = application.progress.trackedGroup === undefined ? groupOf(application) : null;
  if (group === null) return application.limited;
  const limited = application.queue.lineage.filter((queue) => queue.limits.groups.has(group));
  return [...application.limited, ...limited.map((q) => q.groups.get(group) ?? new Account('group', group, q))];
}
