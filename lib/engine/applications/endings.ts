// How an ask or an allocation leaves, and what that does to its application.
import type { ChangeDetail } from '../../protocol/events.ts';
import type { TerminationType } from '../../protocol/values.ts';
import { accountFinished } from '../accounting/finished.ts';
import { bookGangMember, bookRelease } from '../books/asks.ts';
import { deleteAsk, revise, setDetails } from '../books/changes.ts';
import { dropHold, dropLoneReservations } from '../gangs/holds.ts';
import { reportUsage } from '../limits/events.ts';
import { stopCounting } from '../limits/tracking.ts';
import type { Node } from '../nodes/node.ts';
import { undoSwap } from '../placeholders/swaps.ts';
import { countPlaceholder } from '../placeholders/task-groups.ts';
import { unreserve } from '../scheduling/reservations.ts';
import type { Application } from './application.ts';
import { type Ask, type AskedRelease, Flag } from './ask.ts';
import { announceRelease, reportAsk, reportOnNode } from './events.ts';
import { signal } from './lifecycle.ts';

const DETAILS: Readonly<Record<TerminationType, ChangeDetail>> = {
  UNKNOWN_TERMINATION_TYPE: 'ALLOC_CANCEL',
  STOPPED_BY_RM: 'ALLOC_CANCEL',
  TIMEOUT: 'ALLOC_TIMEOUT',
  PREEMPTED_BY_SCHEDULER: 'ALLOC_PREEMPT',
  PLACEHOLDER_REPLACED: 'ALLOC_REPLACED',
};

/** Asks the RM to release an allocation, which keeps all its resources until the RM confirms. */
export function requestRelease(ask: Ask, release: AskedRelease): void {
  if (ask.gang) bookGangMember(ask, ask.gang, -1);
  setDetails(ask, { release });
  if (ask.gang) bookGangMember(ask, ask.gang, 1);
  bookRelease(ask, 1);
  announceRelease(ask, release.type, release.message);
  if (ask.gang) dropLoneReservations(ask.gang);
}

/** Drops an ask that has not been placed. */
export function withdraw(ask: Ask, detail: 'REQUEST_CANCEL' | 'REQUEST_TIMEOUT'): void {
  if (ask.status !== 'pending') undoSwap(ask);
  if (ask.gang) dropHold(ask.gang);
  unreserve(ask);
  deleteAsk(ask);
  // A miss that no longer stands must not make later asks back off.
  const { misses } = ask.application.progress;
  if (misses && ask.has(Flag.attempted)) revise(ask.application, { misses: misses - 1 || undefined });
  if (ask.has(Flag.placeholder)) {
    if (detail === 'REQUEST_TIMEOUT') countPlaceholder(ask, 'timedOut', 1);
    else countPlaceholder(ask, 'count', -1);
  }
  reportAsk(ask, 'REMOVE', detail);
}

export function completeIfIdle(application: Application): void {
  if (!application.isIdle || application.hasPlaceholders) return;
  stopCounting(application);
  if (application.state !== 'Completing') signal(application, 'complete');
}

/** Takes an allocation out of the books, and leaves its application's state alone. */
export function free(ask: Ask, type: TerminationType): void {
  const { application } = ask;
  const node = ask.node as Node;
  deleteAsk(ask);
  if (ask.gang && !ask.isPreempted) dropLoneReservations(ask.gang);
  noteWorkLeft(node);
  accountFinished(ask, node, type);
  reportUsage(application, 'REMOVE', ask.shape);
  if (!ask.has(Flag.placeholder)) return;
  countPlaceholder(ask, type === 'PLACEHOLDER_REPLACED' ? 'replaced' : 'timedOut', 1);
  if (!application.hasPlaceholders) revise(application, { placeholdersExpireAt: undefined });
}

export function noteWorkLeft(node: Node): void {
  const { journal, now } = node.partition.cluster;
  if (node.allocations.length > 0 || node.idleSince === now) return;
  journal.touch(node);
  node.idleSince = now;
}

export function reportFreed(ask: Ask, type: TerminationType, detail = DETAILS[type]): void {
  reportAsk(ask, 'REMOVE', detail);
  reportOnNode(ask, ask.node as Node, 'REMOVE', 'NODE_ALLOC');
  if (type !== 'TIMEOUT') reportAsk(ask, 'REMOVE', 'REQUEST_CANCEL');
}

/** The caller follows with `retireIfEnded`, once it has said all that it has to say about the application. */
export function endAllocation(ask: Ask, type: TerminationType, detail?: ChangeDetail): void {
  const successor = ask.application.successors?.get(ask.key);
  if (successor) undoSwap(successor);
  free(ask, type);
  followEnding(ask);
  reportFreed(ask, type, detail);
}

function followEnding(ask: Ask): void {
  const { application } = ask;
  const { state } = application;
  const wasPlaceholder = ask.has(Flag.placeholder);
  if (wasPlaceholder && application.hasPlaceholders) return;
  if (application.isIdle) stopCounting(application);
  if (state === 'Failing') {
    if (application.asks.size === 0) signal(application, 'fail');
  } else if (state === 'Resuming') {
    if (wasPlaceholder) resume(application);
  } else if (application.isIdle) {
    signal(application, 'complete');
  }
}

export function resume(application: Application): void {
  signal(application, 'run');
  if (application.realCount > 0) signal(application, 'run');
}
