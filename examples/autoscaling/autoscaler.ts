// Turns the scheduler's demand into nodes to start and nodes to end. It keeps no state of its own.
import { matchesSelector, readAskTags, taintsOf, tolerates } from '../../lib/protocol/constraints.ts';
import type { Demand, DemandShape } from '../../lib/protocol/events.ts';
import type { Amounts, StringMap } from '../../lib/protocol/values.ts';

export interface Pool {
  readonly name: string;
  /** In the demand's units: thousandths of a core, and bytes. */
  readonly capacity: Amounts;
  readonly attributes: StringMap;
}

/** Cheapest first: an ask gets the first pool that can run it. */
export const pools: readonly Pool[] = [
  { name: 'cpu', capacity: { vcore: 16_000, memory: 64 * 2 ** 30 }, attributes: { pool: 'cpu' } },
  {
    name: 'gpu',
    capacity: { gpu: 8, vcore: 96_000, memory: 768 * 2 ** 30 },
    attributes: { pool: 'gpu', 'fairlead/taints': 'gpu' },
  },
];

export const idleMsMax = 120_000;

export interface Plan {
  readonly start: readonly Pool[];
  readonly end: readonly string[];
}

function fits(resource: Amounts, room: Amounts): boolean {
  return Object.entries(resource).every(([type, amount]) => amount <= (room[type] ?? 0));
}

function canRun(pool: Pool, shape: DemandShape): boolean {
  const { selector, tolerations } = readAskTags({
    ...(shape.selector && { 'fairlead/selector': shape.selector }),
    ...(shape.tolerations && { 'fairlead/tolerations': shape.tolerations }),
  });
  return (
    fits(shape.resource, pool.capacity) &&
    (!selector || matchesSelector(selector, pool.attributes)) &&
    tolerates(tolerations, taintsOf(pool.attributes))
  );
}

/** How many empty nodes of the pool the shapes need, packed largest first. */
function nodesFor(shapes: readonly DemandShape[], { capacity }: Pool): number {
  const size = ({ resource }: DemandShape): number =>
    Math.max(...Object.entries(resource).map(([type, amount]) => amount / (capacity[type] ?? 1)));
  const rooms: Record<string, number>[] = [];
  for (const { resource, count, placeable } of shapes.toSorted((a, b) => size(b) - size(a))) {
    // The placeable ones have room already. They wait for the rest of their gang, or for the next cycle.
    for (let left = count - placeable; left > 0; left--) {
      let room = rooms.find((candidate) => fits(resource, candidate));
      if (!room) {
        room = { ...capacity };
        rooms.push(room);
      }
      for (const [type, amount] of Object.entries(resource)) room[type] = (room[type] ?? 0) - amount;
    }
  }
  return rooms.length;
}

/** `starting` has an entry for each node that is on its way. The scheduler does not know of those yet. */
export function plan(demand: Demand, starting: readonly Pool[], nowMs: number): Plan {
  const start = pools.flatMap((pool) => {
    const shapes = demand.shapes.filter((shape) => pools.find((candidate) => canRun(candidate, shape)) === pool);
    const missing = nodesFor(shapes, pool) - starting.filter((other) => other === pool).length;
    return new Array<Pool>(Math.max(0, missing)).fill(pool);
  });
  const end = demand.idleNodes.filter((node) => nowMs - node.idleSince >= idleMsMax).map((node) => node.nodeID);
  return { start, end };
}
