// What the normal phase does with the ask whose turn it is: limits, then headroom, then nodes, then preemption.
import { type Ask, Flag } from '../applications/ask.ts';
import { bookSignal } from '../books/asks.ts';
import { revise, setDetails, setFlag } from '../books/changes.ts';
import type { Roster } from '../gangs/gang.ts';
import { placeGang } from '../gangs/placement.ts';
import { isKeptByHolds, yieldsTo } from '../gangs/precedence.ts';
import { accountWithoutRoom, hasHeadroom } from '../limits/gates.ts';
import { preemptForQueue } from '../preemption/queue.ts';
import { fits } from '../resources/vector.ts';
import { inArrivalOrder } from '../structures/collections.ts';
import type { Line } from './line.ts';
import { preemptsAt, relist, relistAfterMiss, reservesAt } from './listing.ts';
import { findNode } from './node-search.ts';
import { place } from './place.ts';
import { reportFitsAgain, reportOverQueueMax, reportOverUserLimit } from './refusals.ts';
import { reserve, unreserve } from './reservations.ts';

type Failure = 'headroom' | 'nodes' | 'required-node';

export function attempt(ask: Ask): void {
  const { application, line } = ask;
  const roster = ask.gang?.roster;
  const account = accountWithoutRoom(application, roster?.need ?? ask.shape.vector);
  if (account === undefined) {
    const failure = roster ? tryGang(roster) : tryAsk(ask);
    if (ask.status !== 'placed') followMiss(ask, { line, roster, failure });
  } else if (line !== undefined) {
    application.partition.agenda.sleepers.add(line, account);
  } else {
    reportOverUserLimit(ask);
    relistAfterMiss(ask);
  }
}

interface Miss {
  /** Where the ask stood before the attempt. */
  readonly line: Line | undefined;
  readonly roster: Roster | undefined;
  readonly failure: Failure | undefined;
}

function followMiss(ask: Ask, { line, roster, failure }: Miss): void {
  const { application } = ask;
  const { agenda, cluster } = application.partition;
  const isNew = !ask.has(Flag.attempted);
  if (roster) roster.members.forEach(markAttempted);
  else markAttempted(ask);
  const mayPreempt = failure !== undefined && preemptsAt(ask, roster) <= cluster.now;
  if (mayPreempt) setDetails(ask, { triedAt: cluster.now });
  const hasPreempted = mayPreempt && preemptForQueue(ask, roster);
  if (isNew || mayPreempt) {
    if (failure !== 'headroom') reportFitsAgain(ask, Flag.overQueueMax);
    else if (!hasPreempted) reportOverQueueMax(ask);
  }
  if (isNew && failure === 'nodes' && !hasPreempted && application.queue.settings.backoffMisses > 0) {
    revise(application, { misses: (application.progress.misses ?? 0) + 1 });
  }
  if (hasPreempted) relist(ask);
  else if (isNew || mayPreempt) relistAfterMiss(ask);
  if (failure === undefined || hasPreempted || line === undefined || ask.line !== line) return;
  if (failure === 'nodes' && !ask.gang) agenda.sleepers.addForNode(line);
  else agenda.sleepers.add(line);
}

function markAttempted(ask: Ask): void {
  reportFitsAgain(ask, ask.has(Flag.attempted) ? 0 : Flag.overUserLimit);
  if (setFlag(ask, Flag.attempted, true)) bookSignal(ask, 1);
}

function tryGang(roster: Roster): Failure | undefined {
  const { leader, need } = roster;
  if (!hasHeadroom(leader.application.queue, need) || isKeptByHolds(leader, need)) return 'headroom';
  return placeGang(roster) ? undefined : 'nodes';
}

/** Undefined if the ask was placed or has reserved a node. */
function tryAsk(ask: Ask): Failure | undefined {
  const { partition, queue } = ask.application;
  const { vector } = ask.shape;
  const requiredNode = ask.gang ? undefined : ask.requiredNode;
  if (!hasHeadroom(queue, vector, requiredNode !== undefined) || isKeptByHolds(ask, vector)) return 'headroom';
  if (requiredNode !== undefined) return tryRequiredNode(ask, requiredNode);
  const node = findNode(ask);
  if (node !== undefined) {
    place(ask, node);
    return undefined;
  }
  const { now, types } = partition.cluster;
  const toReserve = reservesAt(ask) <= now ? partition.nodeIndex.nodeToReserve(ask.shape, types) : undefined;
  if (toReserve === undefined) return 'nodes';
  reserve(ask, toReserve);
  return undefined;
}

/** Such an ask is how daemons reach a node, so draining does not stop it and ordinary reservations give way. */
function tryRequiredNode(ask: Ask, nodeId: string): Failure | undefined {
  const { shape } = ask;
  const node = ask.application.partition.nodes.get(nodeId);
  if (!node || ask.node || !fits(shape.vector, node.capacity) || !shape.constraint.allows(node)) return 'required-node';
  if (node.heldBy && !yieldsTo(node.heldBy, ask, shape.vector)) return 'required-node';
  for (const other of inArrivalOrder(node.reservations)) if (other.requiredNode === undefined) unreserve(other);
  if (node.reservations.length === 0 && fits(shape.vector, node.available)) place(ask, node);
  else reserve(ask, node);
  return undefined;
}
