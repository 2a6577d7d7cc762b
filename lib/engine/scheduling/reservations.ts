import { type Ask, Flag } from '../applications/ask.ts';
import { reportOnNode } from '../applications/events.ts';
import { bookClaim } from '../books/asks.ts';
import { setDetails, setFlag } from '../books/changes.ts';
import type { Node } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import type { Shape } from '../resources/shape.ts';
import { at } from '../resources/vector.ts';
import { relist } from './listing.ts';
import { noteProgress } from './place.ts';

/** Keeps the node for a pending ask, in place of any other that it had. */
export function reserve(ask: Ask, node: Node, asPartOfHold = false): void {
  if (ask.node === node) return;
  unreserve(ask);
  setDetails(ask, { reservedAt: node.partition.cluster.now });
  setFlag(ask, Flag.holding, asPartOfHold);
  ask.node = node;
  bookClaim(ask, node, 1);
  if (!asPartOfHold) relist(ask);
  reportOnNode(ask, node, 'ADD', 'NODE_RESERVATION');
  noteProgress(ask.application);
}

export function unreserve(ask: Ask): void {
  const { node } = ask;
  if (node === undefined) return;
  const wasPartOfHold = ask.has(Flag.holding);
  setDetails(ask, { reservedAt: undefined });
  bookClaim(ask, node, -1);
  ask.node = undefined;
  setFlag(ask, Flag.holding, false);
  if (!wasPartOfHold) relist(ask);
  reportOnNode(ask, node, 'REMOVE', 'NODE_RESERVATION');
}

/** How much of the node's free room the shape would leave unused. The node with the least is reserved. */
function surplus(shape: Shape, node: Node): number {
  let score = 0;
  for (const type of node.partition.cluster.types.byName) {
    const free = at(node.available, type);
    if (free > at(shape.vector, type)) score += (free - at(shape.vector, type)) / free;
  }
  return score;
}

export function nodeToReserve(partition: Partition, shape: Shape): Node | undefined {
  const { nodeIndex, agenda } = partition;
  const { rankings } = nodeIndex.open;
  let ranking = rankings.get(shape);
  if (!ranking) {
    const candidates = nodeIndex.reservable(shape).map((node) => ({ node, surplus: surplus(shape, node) }));
    type Candidate = (typeof candidates)[number];
    const compare = (a: Candidate, b: Candidate): number =>
      a.surplus - b.surplus || nodeIndex.order.compare(a.node, b.node);
    agenda.work += candidates.length / 100;
    if (candidates.length === 0) return undefined;
    // Sorting pays only for a shape that reserves more than once.
    if (!rankings.has(shape)) {
      rankings.set(shape, undefined);
      return candidates.reduce((best, other) => (compare(other, best) < 0 ? other : best)).node;
    }
    ranking = candidates.sort((a, b) => compare(b, a)).map(({ node }) => node);
    rankings.set(shape, ranking);
  }
  while (ranking.at(-1)?.isOpen === false) ranking.pop();
  return ranking.at(-1);
}
