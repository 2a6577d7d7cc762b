import type { Application } from '../applications/application.ts';
import { type Ask, Flag } from '../applications/ask.ts';
import { reportApplication, reportAsk, reportOnNode, wireAllocation } from '../applications/events.ts';
import { signal } from '../applications/lifecycle.ts';
import { beginChange, endChange, revise } from '../books/changes.ts';
import { reportUsage } from '../limits/events.ts';
import { startCounting } from '../limits/tracking.ts';
import type { Node } from '../nodes/node.ts';
import { at, widened } from '../resources/vector.ts';
import { reportFitsAgain } from './refusals.ts';

/** Makes the ask an allocation on the node and tells the RM. Whether it may be placed is the caller's business. */
export function place(ask: Ask, node: Node): void {
  const { application, status } = ask;
  const reserved = status === 'pending' ? ask.node : undefined;
  const { cluster } = application.partition;
  if (ask.has(Flag.overUserLimit | Flag.overQueueMax)) reportFitsAgain(ask, Flag.overUserLimit | Flag.overQueueMax);
  if (status !== 'moving') reportOnNode(ask, node, 'ADD', 'NODE_ALLOC');
  startCounting(application);
  beginChange(ask);
  ask.status = 'placed';
  ask.node = node;
  ask.placedAt = cluster.now;
  ask.flags = (ask.flags & ~Flag.holding) | (status === 'pending' ? 0 : Flag.placeholderUsed);
  if (reserved !== undefined || ask.details.replaces !== undefined) {
    ask.details = { ...ask.details, reservedAt: undefined, replaces: undefined };
  }
  endChange(ask);
  notePeak(application);
  if (ask.has(Flag.placeholder)) followPlaceholder(application);
  else if (startsRunning(application, status !== 'pending')) signal(application, 'run');
  noteProgress(application);
  reportUsage(application, 'ADD', ask.shape);
  reportAsk(ask, 'ADD', 'APP_ALLOC');
  if (reserved !== undefined) reportOnNode(ask, reserved, 'REMOVE', 'NODE_RESERVATION');
  cluster.reporter.list('AllocationResponse', 'new', wireAllocation(ask));
}

/** A gang whose placeholders never all came is not running on the strength of its first member. */
function startsRunning({ state, realCount }: Application, isSwap: boolean): boolean {
  return state === 'Completing' || (state === 'Accepted' && (!isSwap || realCount > 1));
}

function followPlaceholder(application: Application): void {
  const { spec, held, partition } = application;
  if (application.placeholders?.size === 1) {
    revise(application, { placeholdersExpireAt: partition.cluster.now + spec.placeholderTimeoutMs });
  }
  if (application.state !== 'Accepted' || !spec.placeholderAsk) return;
  const amounts = new Map(Object.entries(partition.cluster.types.amounts(held.values)));
  const isWhole = Object.entries(spec.placeholderAsk).every(([name, amount]) => (amounts.get(name) ?? 0) >= amount);
  if (isWhole) signal(application, 'run');
}

/** Call after a placement or a reservation: from then on the application has a `maxapplications` slot. */
export function noteProgress(application: Application): void {
  const { state, isStarting, misses } = application.progress;
  noteRunnable(application);
  if (state === 'Accepted' && !isStarting) revise(application, { isStarting: true });
  if (misses !== undefined) revise(application, { misses: undefined });
}

export function noteRunnable(application: Application): void {
  const { heldBack } = application.progress;
  if (heldBack === undefined) return;
  revise(application, { heldBack: undefined });
  reportApplication(application, { detail: heldBack === 'queue' ? 'APP_RUNNABLE_QUEUE' : 'APP_RUNNABLE_QUOTA' });
}

export function notePeak(application: Application): void {
  const real = application.real.values;
  const held = application.held.values;
  const width = Math.max(real.length, held.length);
  application.partition.cluster.journal.touch(application);
  if (application.peak.length < width) application.peak = widened(application.peak, width);
  const { peak } = application;
  for (let type = 0; type < width; type++) {
    const used = at(real, type) + at(held, type);
    if (used > (peak[type] as number)) peak[type] = used;
  }
}
