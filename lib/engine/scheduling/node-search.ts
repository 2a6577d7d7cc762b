import type { Ask } from '../applications/ask.ts';
import { heldNodesFor } from '../gangs/precedence.ts';
import type { Node } from '../nodes/node.ts';

/** The first node in placement order that has room for the ask and is not kept from it. */
export function findNode(ask: Ask): Node | undefined {
  const { nodeIndex, holds } = ask.application.partition;
  return ask.gang === undefined && holds.size === 0 ? nodeIndex.first(ask.shape) : findAmongGangs(ask);
}

function findAmongGangs(ask: Ask): Node | undefined {
  const { shape } = ask;
  const { nodeIndex } = ask.application.partition;
  const agrees = ask.gang?.agreement();
  const open = agrees ? nodeIndex.several(shape, 1, agrees)[0] : nodeIndex.first(shape);
  const [held] = heldNodesFor(ask, shape.vector, { shape, count: 1, agrees });
  return held && (!open || nodeIndex.order.compare(held, open) < 0) ? held : open;
}
