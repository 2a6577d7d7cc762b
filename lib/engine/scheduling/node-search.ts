import type { Ask } from '../applications/ask.ts';
import { nodesYieldedTo } from '../gangs/precedence.ts';
import type { Node } from '../nodes/node.ts';
import { fits } from '../resources/vector.ts';

/** The first node in placement order that has room for the ask and is not kept from it. */
export function findNode(ask: Ask): Node | undefined {
  const { nodeIndex, holds } = ask.application.partition;
  return ask.gang === undefined && holds.size === 0 ? nodeIndex.first(ask.shape) : findAmongGangs(ask);
}

function findAmongGangs(ask: Ask): Node | undefined {
  const { shape } = ask;
  const { nodeIndex } = ask.application.partition;
  const agrees = ask.gang?.agreement();
  let best = agrees ? nodeIndex.several(shape, 1, agrees)[0] : nodeIndex.first(shape);
  for (const node of nodesYieldedTo(ask, shape.vector)) {
    const isUsable = fits(shape.vector, node.available) && shape.constraint.allows(node) && (agrees?.(node) ?? true);
    if (isUsable && (!best || nodeIndex.order.compare(node, best) < 0)) best = node;
  }
  return best;
}
