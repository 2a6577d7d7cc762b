import { formatQuantity } from '../../protocol/quantity.ts';
import type { Ask } from '../applications/ask.ts';
import type { Roster } from '../gangs/gang.ts';
import { pack } from '../gangs/packing.ts';
import { planGang } from '../gangs/placement.ts';
import { isKeptByHolds, yieldsTo } from '../gangs/precedence.ts';
import { hasHeadroom } from '../limits/gates.ts';
import type { Node } from '../nodes/node.ts';
import type { Shape } from '../resources/shape.ts';
import { at, fits, type Vector } from '../resources/vector.ts';
import { findNode } from '../scheduling/node-search.ts';
import type { Reason } from './explain.ts';

/** What about the nodes keeps the ask, or the gang that it belongs to, from running now. */
export function nodeReason(ask: Ask, roster: Roster | undefined): Reason | undefined {
  const { partition, queue } = ask.application;
  const need = roster?.need ?? ask.shape.vector;
  const isPinned = ask.requiredNode !== undefined && !ask.gang;
  const agrees = roster ? hasAttribute(ask.gang?.spec.same) : ask.gang?.agreement();
  const matches = (shape: Shape, node: Node): boolean => shape.constraint.allows(node) && (agrees?.(node) ?? true);
  const shapes = [...new Set((roster?.members ?? [ask]).map(({ shape }) => shape))];
  const nodes = partition.nodeIndex.byId;
  const isChoosy =
    agrees !== undefined || nodes.length > 0 || shapes.some(({ constraint }) => constraint.selector || isPinned);
  if (isChoosy && !shapes.every((shape) => nodes.some((node) => matches(shape, node)))) {
    return { reason: 'no-node-matches', message: unmatched(ask) };
  }
  const usable = nodes.filter(
    (node) => (node.spec.schedulable || isPinned) && shapes.some((shape) => matches(shape, node)),
  );
  const shortage = shortageOn(usable, need, ask);
  if (shortage !== undefined || !hasHeadroom(queue, need, isPinned)) {
    return { reason: 'cluster-full', message: shortage ?? 'the cluster has more allocated than its nodes hold' };
  }
  const candidates = (shape: Shape): Node[] =>
    usable.filter((node) => matches(shape, node) && fits(shape.vector, node.available));
  if (roster ? !pack(roster, { candidates, roomOn: (node) => node.available }) : candidates(ask.shape).length === 0) {
    const message = `the ${usable.length} nodes that it may use have enough room in all, but ${roster ? 'not in pieces that fit its members' : 'none has enough alone'}`;
    return { reason: 'no-node-fits', message };
  }
  if (isKeptByHolds(roster?.leader ?? ask, need) && !ask.node) {
    return { reason: 'reserved', message: 'the free quota is kept for a gang that has waited longer' };
  }
  const isFree = roster
    ? planGang(roster)
    : candidates(ask.shape).some((node) => isAtDisposal(node, ask)) || findNode(ask);
  return isFree ? undefined : { reason: 'reserved', message: 'the nodes with room for it are reserved for others' };
}

function hasAttribute(key: string | undefined): ((node: Node) => boolean) | undefined {
  return key === undefined ? undefined : (node) => node.attribute(key) !== undefined;
}

function isAtDisposal(node: Node, ask: Ask): boolean {
  if (node === ask.node) return true;
  return ask.requiredNode !== undefined && (!node.heldBy || yieldsTo(node.heldBy, ask, ask.shape.vector));
}

function unmatched({ requiredNode, shape, gang }: Ask): string {
  const wishes = [
    requiredNode !== undefined && `is named ${requiredNode}`,
    shape.constraint.selector && `matches ${shape.constraint.selector.text}`,
    gang?.spec.same !== undefined && `has the gang's ${gang.spec.same}`,
    'has only taints that it tolerates',
  ];
  return `there is no node that ${wishes.filter(Boolean).join(' and ')}`;
}

function shortageOn(nodes: readonly Node[], need: Vector, ask: Ask): string | undefined {
  const { types } = ask.application.partition.cluster;
  if (nodes.length === 0) return 'there is no schedulable node that it may use';
  for (const type of types.byName) {
    const free = nodes.reduce((sum, node) => sum + Math.max(0, at(node.available, type)), 0);
    if (at(need, type) <= free) continue;
    const name = types.names[type] ?? '';
    const isOversized = nodes.every((node) => !fits(ask.shape.vector, node.capacity));
    const facts = `it needs ${formatQuantity(name, at(need, type))} ${name}, and the nodes that it may use have ${formatQuantity(name, free)} free`;
    return isOversized ? `${facts}; it is larger than any of them` : facts;
  }
  return undefined;
}
