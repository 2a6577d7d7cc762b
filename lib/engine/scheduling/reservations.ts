import { type Ask, Flag } from '../applications/ask.ts';
import { reportOnNode } from '../applications/events.ts';
import { bookClaim } from '../books/asks.ts';
import { setDetails, setFlag } from '../books/changes.ts';
import type { Node } from '../nodes/node.ts';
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
