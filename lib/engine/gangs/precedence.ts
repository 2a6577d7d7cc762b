// What a gang's hold keeps from others, and who may take it all the same.
import { type Ask, Flag } from '../applications/ask.ts';
import { delays } from '../delays.ts';
import type { Node } from '../nodes/node.ts';
import type { Queue } from '../queues/queue.ts';
import { type Bound, hasRoom } from '../resources/bound.ts';
import type { Shape } from '../resources/shape.ts';
import { Total } from '../resources/total.ts';
import { at, sumOf, type Vector } from '../resources/vector.ts';
import { compareSeniority, type Gang } from './gang.ts';

function isUnderGuarantee(leaf: Queue, need: Vector, rival: Queue): boolean {
  const queue = leaf.lineage.find(({ guaranteed }) => guaranteed !== undefined);
  if (!queue?.guaranteed?.types.some((type) => at(need, type) > 0) || rival.isWithin(queue)) return false;
  return hasRoom(queue.guaranteed, queue.allocated, need);
}

/** Whether `ask`, or the gang that it leads, may take what the holder keeps. */
export function yieldsTo(holder: Gang, ask: Ask, need: Vector): boolean {
  const held = holder.roster;
  if (!held || holder === ask.gang) return true;
  // Room that victims were evicted for is nobody else's.
  if (held.leader.awaitsVictims) return false;
  const { queue, partition } = ask.application;
  const own = ask.gang?.roster;
  const isOverdue = own !== undefined && own.since + delays.gangHold <= partition.cluster.now;
  if (isOverdue ? compareSeniority(own, held) < 0 : ask.priority > held.leader.priority) return true;
  return isUnderGuarantee(queue, need, holder.application.queue);
}

/** The first `count` held nodes that have room for the shape, and are the ask's for the taking. */
export function heldNodesFor(
  ask: Ask,
  need: Vector,
  search: { shape: Shape; count: number; agrees?: (node: Node) => boolean },
): Node[] {
  const { nodeIndex, holds } = ask.application.partition;
  const { shape, count, agrees } = search;
  if (!nodeIndex.mayHoldOnHeld(shape.vector)) return [];
  const yields = (holder: Gang): boolean => yieldsTo(holder, ask, need);
  // Holders are far fewer than their nodes.
  if (!ask.has(Flag.holding) && ![...holds].some(yields)) return [];
  return nodeIndex.severalHeld(shape, count, (node) => yields(node.heldBy as Gang) && (agrees?.(node) ?? true));
}

export function nodesOf(holder: Gang): Set<Node> {
  const nodes = new Set<Node>();
  for (const { node } of holder.waiting) if (node) nodes.add(node);
  return nodes;
}

/** Held nodes that are the ask's for the taking. */
export function nodesYieldedTo(ask: Ask, need: Vector): Node[] {
  const nodes: Node[] = [];
  for (const holder of ask.application.partition.holds) {
    if (!yieldsTo(holder, ask, need)) continue;
    for (const node of nodesOf(holder)) if (node.spec.schedulable && node.reservations.length === 0) nodes.push(node);
  }
  return nodes;
}

const UNUSED = new Total();

/**
 * Whether `need` is over one of the ask's quotas once the holds that do not yield to it are counted. Root's max is no
 * quota: there the held nodes do the keeping.
 */
function exceedsQuotas(ask: Ask, need: Vector, countsUsage: boolean): boolean {
  const { application } = ask;
  let holders: Gang[] | undefined;
  const exceeds = (bound: Bound | undefined, used: Total, shares: (holder: Gang) => boolean): boolean => {
    if (!bound) return false;
    holders ??= [...application.partition.holds].filter((holder) => !yieldsTo(holder, ask, need));
    const kept = sumOf(holders.filter(shares).map((holder) => holder.roster?.need ?? []));
    const together = need.map((amount, type) => (amount > 0 ? amount + at(kept, type) : 0));
    return !hasRoom(bound, countsUsage ? used : UNUSED, together);
  };
  return (
    application.queue.lineage.some(
      (queue) => queue.parent && exceeds(queue.max, queue.allocated, (g) => g.application.queue.isWithin(queue)),
    ) ||
    application.limited.some((account) =>
      exceeds(account.limit?.resources, account.allocated, (g) => g.application.accounts.includes(account)),
    )
  );
}

/** Whether the quota that the ask needs is kept for a gang, or for an ask that awaits its victims. */
export function isKeptByHolds(ask: Ask, need: Vector): boolean {
  const { partition, queue } = ask.application;
  return partition.promises.forbid(queue, need) || (partition.holds.size > 0 && exceedsQuotas(ask, need, true));
}

/** Whether the quotas could take the gang, beside those before it, once all running work has ended. */
export function quotasCouldHold(leader: Ask, need: Vector): boolean {
  return !exceedsQuotas(leader, need, false);
}
