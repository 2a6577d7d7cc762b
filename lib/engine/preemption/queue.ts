// Queue preemption: an ask within its queue's guarantee evicts work of queues that are over theirs.

import { groupBy } from '../../group-by.ts';
import type { Ask } from '../applications/ask.ts';
import { delays } from '../delays.ts';
import type { Roster } from '../gangs/gang.ts';
import { takeHold } from '../gangs/holds.ts';
import { largestFirst } from '../gangs/packing.ts';
import { nodesYieldedTo } from '../gangs/precedence.ts';
import { compareNodeIds, type Node } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import type { Queue } from '../queues/queue.ts';
import { addTo, at, fits, type Vector } from '../resources/vector.ts';
import { reserve, unreserve } from '../scheduling/reservations.ts';
import { inArrivalOrder } from '../structures/collections.ts';
import { Planner, type Site } from './planner.ts';
import { Scope } from './scope.ts';
import { markTriggered, Trial } from './trial.ts';

/** Evicts only if the ask, or all of the gang that it leads, can then run. Returns whether it did. */
export function preemptForQueue(ask: Ask, roster: Roster | undefined): boolean {
  const { partition, queue: leaf } = ask.application;
  if (!leaf.lineage.some((queue) => queue.guaranteed)) return false;
  const need = roster?.need ?? ask.shape.vector;
  const scope = new Scope(ask, need);
  if (scope.top === leaf || (leaf.guaranteed && !scope.isEntitled(new Trial()))) return false;
  cancelStaleReservations(ask);
  const members = roster?.members ?? [ask];
  if (!isWorthPlanning(scope, members)) return false;

  let best: Planner | undefined;
  let examined = 0;
  for (const site of sitesFor(ask, roster, need)) {
    const planner = new Planner(scope, need);
    const succeeds =
      largestFirst(members).every(([shape, asks]) => planner.seat(shape, asks, site)) && planner.finish();
    if (succeeds && planner.trial.victimCount < (best?.trial.victimCount ?? Infinity)) best = planner;
    examined += planner.examined;
  }
  partition.agenda.work += examined / 50 + partition.nodes.size / 1000;
  if (!best) {
    if (examined > partition.allocations / 2) measureReach(scope, partition);
    return false;
  }
  markTriggered(ask);
  best.trial.commit(ask, () => `preempting allocations to free up resources to run ask: ${ask.key}`);
  if (roster) takeHold(roster, best.plan);
  else reserve(ask, best.plan.get(ask) as Node);
  return true;
}

function mightDonate(queue: Queue): boolean {
  return queue.priorityFloor !== Infinity && queue.settings.preemptionPolicy !== 'disabled';
}

/** Quick tests that spare a search when many asks would preempt and nothing can be evicted. */
function isWorthPlanning(scope: Scope, members: readonly Ask[]): boolean {
  const { partition } = scope.leaf;
  const memo = partition.preemptionMemo.open();
  const reach = memo.reach.get(scope.key);
  if (reach !== undefined) return reach !== null && members.every(({ shape }) => fits(shape.vector, reach));
  memo.donors ??= [...partition.queues.values()].filter(mightDonate);
  const untouched = new Trial();
  if (memo.donors.some((leaf) => scope.mayYield(leaf, untouched))) return true;
  partition.agenda.work += memo.donors.length / 50;
  memo.reach.set(scope.key, null);
  return false;
}

function measureReach(scope: Scope, partition: Partition): void {
  const { reach } = partition.preemptionMemo.open();
  if (reach.has(scope.key)) return;
  const untouched = new Trial();
  let most: Vector = [];
  let hasVictims = false;
  for (const node of partition.nodes.values()) {
    const room = [...node.available];
    for (const ask of node.allocations) {
      if (!scope.victim(ask, untouched)) continue;
      addTo(room, ask.shape.vector);
      hasVictims = true;
    }
    most = partition.cluster.types.names.map((_, type) => Math.max(at(most, type), at(room, type)));
  }
  reach.set(scope.key, hasVictims ? most : null);
}

function cancelStaleReservations(ask: Ask): void {
  const { reserved, reservedAsksSince, cluster } = ask.application.partition;
  const staleBefore = cluster.now - delays.staleReservation;
  if (reservedAsksSince >= staleBefore) return;
  const isStale = (other: Ask): boolean =>
    other.createdAt < staleBefore &&
    other.priority < ask.priority &&
    other.requiredNode === undefined &&
    !other.awaitsVictims &&
    other.node !== undefined &&
    fits(ask.shape.vector, other.node.capacity) &&
    ask.shape.constraint.allows(other.node);
  for (const other of inArrivalOrder([...reserved].filter(isStale))) unreserve(other);
}

/** Nodes that are open, reserved for this ask alone, or held by a gang that yields to it; for a gang, zone by zone. */
function sitesFor(ask: Ask, roster: Roster | undefined, need: Vector): Site[] {
  const { nodeIndex, holds } = ask.application.partition;
  const own = ask.node?.reservations.length === 1 && ask.node.reservations[0] === ask ? [ask.node] : [];
  const claimed = new Set(holds.size === 0 ? own : [...own, ...nodesYieldedTo(ask, need)]);
  if (claimed.size === 0 && !nodeIndex.canReserve(ask.shape)) return [];
  const areFewOpen = nodeIndex.open.size * 32 < nodeIndex.byId.length;
  const nodes = areFewOpen ? [...nodeIndex.open, ...claimed].sort(compareNodeIds) : nodeIndex.byId;
  const agrees = roster ? undefined : ask.gang?.agreement();
  const site: Site = {
    nodes,
    includes: (node) => (node.isOpen || (claimed.size > 0 && claimed.has(node))) && (agrees?.(node) ?? true),
    mayHaveRoom: (shape) => claimed.size > 0 || nodeIndex.first(shape) !== undefined,
  };
  const same = roster && ask.gang?.spec.same;
  if (same === undefined) return [site];
  const zones = groupBy(nodes.filter(site.includes), (node) => node.attribute(same));
  zones.delete(undefined);
  return [...zones].map(([value, zone]) => ({
    ...site,
    nodes: zone,
    includes: (node) => site.includes(node) && node.attribute(same) === value,
  }));
}
