// Asks that have reserved a node go before all others, in the usual order among themselves.

import { groupBy } from '../../group-by.ts';
import type { Application } from '../applications/application.ts';
import { type Ask, compareAsks } from '../applications/ask.ts';
import { delays } from '../delays.ts';
import { accountWithoutRoom, hasHeadroom, mayStart } from '../limits/gates.ts';
import type { Node } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import { preemptOnRequiredNode } from '../preemption/required-node.ts';
import { fits } from '../resources/vector.ts';
import { inArrivalOrder, obtain } from '../structures/collections.ts';
import { FairWalk } from './fair-walk.ts';
import { Homeless } from './homeless.ts';
import { findNode } from './node-search.ts';
import { place } from './place.ts';

function hasQuota({ application, shape, requiredNode }: Ask): boolean {
  const hasUserRoom = accountWithoutRoom(application, shape.vector) === undefined;
  return hasUserRoom && hasHeadroom(application.queue, shape.vector, requiredNode !== undefined);
}

const mayRun = (ask: Ask): boolean => hasQuota(ask) && mayStart(ask.application) && !ask.awaitsPlaceholder;
const fitsOwnNode = ({ shape, node }: Ask): boolean => node !== undefined && fits(shape.vector, node.available);

/** Stops early, leaving the phase stale, when the work runs out. */
export function runReservedPhase(partition: Partition, workMax: number): void {
  const { agenda, reserved } = partition;
  const homeless = new Homeless();
  let hopeful: Ask[] = [];
  agenda.work += reserved.size / 100;
  for (const ask of reserved) {
    if (ask.requiredNode !== undefined || fitsOwnNode(ask) || findNode(ask)) hopeful.push(ask);
    else homeless.add(ask);
  }
  for (let vacated = serveInOrder(partition, hopeful, homeless, workMax); vacated !== undefined; ) {
    // A placement on a node that other asks require, or that a gang holds, changes what they all may do there.
    if (agenda.work >= workMax || !vacated.isOpen) return;
    const unserved = hopeful.filter((ask) => ask.status === 'pending' && !homeless.has(ask));
    hopeful = [...unserved, ...homeless.takeFitting(vacated)];
    agenda.work += hopeful.length / 100;
    vacated = serveInOrder(partition, hopeful, homeless, workMax);
  }
  agenda.reservationsAreStale = false;
}

/** Returns a node that a placement has unreserved, if the order must be worked out anew because of it. */
function serveInOrder(
  partition: Partition,
  asks: readonly Ask[],
  homeless: Homeless,
  workMax: number,
): Node | undefined {
  const byApplication = groupBy(asks, (ask) => ask.application);
  const walk = new FairWalk(partition, byApplication.keys());
  const turns = new Map<Application, Iterator<Node>>();
  for (let application = walk.current; application !== undefined; application = walk.current) {
    const own = byApplication.get(application) ?? [];
    const { done, value: vacated } = obtain(turns, application, () => serve(own, homeless)).next();
    if (done) {
      walk.pass(application);
      continue;
    }
    if (++partition.agenda.work >= workMax || !vacated.isOpen || homeless.someFit(vacated)) return vacated;
    walk.reorder(application);
  }
  return undefined;
}

/** Places one application's reserved asks, first on their own nodes and then elsewhere. Yields each node unreserved. */
function* serve(asks: Ask[], homeless: Homeless): Iterator<Node> {
  for (const ask of asks.sort(compareAsks)) {
    const own = ask.node as Node;
    if (fitsOwnNode(ask)) {
      if (!mayRun(ask)) continue;
      place(ask, own);
      yield own;
    } else if (ask.requiredNode !== undefined && !ask.awaitsVictims && mayRun(ask)) {
      preemptOnRequiredNode(ask, own);
    }
  }
  for (const ask of asks) {
    if (ask.status !== 'pending' || ask.requiredNode !== undefined) continue;
    const own = ask.node as Node;
    const node = findNode(ask);
    if (node === undefined) {
      homeless.add(ask);
    } else if (mayRun(ask)) {
      place(ask, node);
      yield own;
    }
  }
}

const expiresAt = (ask: Ask): number => (ask.details.reservedAt ?? 0) + delays.reservationWithoutHeadroom + 1;

/** Reservations that have hidden a node for too long from asks that, unlike theirs, have the quota to use it. */
export function expiredReservations({ reserved, cluster }: Partition): Ask[] {
  const expired: Ask[] = [];
  for (const ask of reserved) if (expiresAt(ask) <= cluster.now && !hasQuota(ask)) expired.push(ask);
  return inArrivalOrder(expired);
}

/** The earlier of `deadline` and the next expiry. */
export function nextReservationExpiry({ reserved, cluster }: Partition, deadline: number): number {
  let next = deadline;
  for (const ask of reserved) {
    const at = expiresAt(ask);
    if (at > cluster.now && at < next && !hasQuota(ask)) next = at;
  }
  return next;
}
