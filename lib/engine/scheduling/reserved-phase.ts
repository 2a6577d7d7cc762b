// Asks that have reserved a node go before all others, in the usual order among themselves.

import { groupBy } from '../../group-by.ts';
import type { Application } from '../applications/application.ts';
import { type Ask, compareAsks } from '../applications/ask.ts';
import { delays } from '../delays.ts';
import { accountWithoutRoom, hasHeadroom, mayStart } from '../limits/gates.ts';
import type { Node } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import { preemptOnRequiredNode } from '../preemption/required-node.ts';
import type { Shape } from '../resources/shape.ts';
import { fits } from '../resources/vector.ts';
import { inArrivalOrder, obtain } from '../structures/collections.ts';
import { FairWalk } from './fair-walk.ts';
import { findNode } from './node-search.ts';
import { place } from './place.ts';

function hasQuota({ application, shape, requiredNode }: Ask): boolean {
  const hasUserRoom = accountWithoutRoom(application, shape.vector) === undefined;
  return hasUserRoom && hasHeadroom(application.queue, shape.vector, requiredNode !== undefined);
}

const mayRun = (ask: Ask): boolean => hasQuota(ask) && mayStart(ask.application) && !ask.awaitsPlaceholder;
const fitsOwnNode = ({ shape, node }: Ask): boolean => node !== undefined && fits(shape.vector, node.available);

/** Stops early, leaving the phase stale, when the work runs out or an ask that was passed over has a new chance. */
export function runReservedPhase(partition: Partition, workMax: number): void {
  const { agenda, reserved } = partition;
  const homeless = new Set<Shape>();
  const hasChance = (ask: Ask): boolean => {
    if (!mayRun(ask)) return false;
    if (ask.requiredNode !== undefined || fitsOwnNode(ask) || findNode(ask)) return true;
    homeless.add(ask.shape);
    return false;
  };
  agenda.work += reserved.size / 100;
  const hopeful = groupBy([...reserved].filter(hasChance), (ask) => ask.application);
  const walk = new FairWalk(partition, hopeful.keys());
  const turns = new Map<Application, Iterator<Node>>();
  for (let application = walk.current; application !== undefined; application = walk.current) {
    const asks = hopeful.get(application) ?? [];
    const { done, value: vacated } = obtain(turns, application, () => serve(asks, homeless)).next();
    if (done) {
      walk.pass(application);
      continue;
    }
    if (++agenda.work >= workMax || givesNewChance(vacated, homeless)) return;
    walk.reorder(application);
  }
  agenda.reservationsAreStale = false;
}

function givesNewChance(vacated: Node, homeless: ReadonlySet<Shape>): boolean {
  // A placement on a node that other asks require, or that a gang holds, changes what they may do there.
  if (vacated.reservations.length > 0 || vacated.heldBy) return true;
  for (const shape of homeless)
    if (fits(shape.vector, vacated.available) && shape.constraint.allows(vacated)) return true;
  return false;
}

/** Places one application's reserved asks, first on their own nodes and then elsewhere. Yields each node unreserved. */
function* serve(asks: Ask[], homeless: Set<Shape>): Iterator<Node> {
  for (const ask of asks.sort(compareAsks)) {
    const own = ask.node as Node;
    if (!mayRun(ask)) continue;
    if (fitsOwnNode(ask)) {
      place(ask, own);
      yield own;
    } else if (ask.requiredNode !== undefined && !ask.awaitsVictims) {
      preemptOnRequiredNode(ask, own);
    }
  }
  for (const ask of asks) {
    if (ask.status !== 'pending' || ask.requiredNode !== undefined || !mayRun(ask)) continue;
    const own = ask.node as Node;
    const node = findNode(ask);
    if (node === undefined) {
      homeless.add(ask.shape);
      continue;
    }
    place(ask, node);
    yield own;
  }
}

const expiresAt = (ask: Ask): number => (ask.details.reservedAt ?? 0) + delays.reservationWithoutHeadroom + 1;

/** Reservations that have hidden a node for too long from asks that, unlike theirs, have the quota to use it. */
export function expiredReservations({ reserved, cluster }: Partition): Ask[] {
  const expired: Ask[] = [];
  for (const ask of reserved) if (expiresAt(ask) <= cluster.now && !hasQuota(ask)) expired.push(ask);
  return inArrivalOrder(expired);
}

export function nextReservationExpiry({ reserved, cluster }: Partition): number {
  let next = Infinity;
  for (const ask of reserved) {
    const at = expiresAt(ask);
    if (at > cluster.now && at < next && !hasQuota(ask)) next = at;
  }
  return next;
}
