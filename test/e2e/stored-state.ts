import type { ApplicationBody, NodeBody } from '../../lib/api/bodies.ts';
import type { Explanation } from '../../lib/protocol/events.ts';
import type { Dev } from '../support/dev.ts';
import { keyOf } from './ledger.ts';

const pageSize = 50;
const aboutRoom = ['no-node-matches', 'cluster-full', 'no-node-fits', 'reserved', 'backing-off', 'next-cycle'];

async function list<Item>(dev: Dev, path: string, idOf: (item: Item) => string) {
  const items: Item[] = [];
  for (let after = ''; ; after = `&after=${encodeURIComponent(idOf(items[items.length - 1]))}`) {
    const page: Item[] = await dev.get(`${path}?limit=${pageSize}${after}`);
    items.push(...page);
    if (page.length < pageSize) return items;
  }
}

/** What REST says of a cluster. */
export async function readStoredState(dev: Dev, rmID: string) {
  const placed = new Map<string, string>();
  const waiting = new Set<string>();
  /** Asks that wait although an unreserved node has room, and for which no quota or gang is to blame. */
  const neglected: string[] = [];
  let heldBack = 0;

  for (const { name } of await dev.get(`/rm/${rmID}/ws/v1/partitions`)) {
    const partition = `/rm/${rmID}/ws/v1/partition/${encodeURIComponent(name)}`;
    const nodes = await list<NodeBody>(dev, `${partition}/nodes`, (node) => node.nodeID);
    for (const { nodeID, allocations = [] } of nodes) {
      for (const { applicationId, allocationKey } of allocations)
        placed.set(keyOf(applicationId, allocationKey), nodeID);
    }
    const open = nodes.filter((node) => node.schedulable && !node.isReserved && !node.attributes?.['fairlead/taints']);
    const roomFor = new Map<string, boolean>();

    for (const app of await list<ApplicationBody>(
      dev,
      `${partition}/applications/active`,
      (each) => each.applicationID,
    )) {
      const fitting = (app.requests ?? []).filter(
        ({ allocationKey, resource = {}, allocationTags = {}, requiredNodeId }) => {
          waiting.add(keyOf(app.applicationID, allocationKey));
          if (requiredNodeId || Object.keys(allocationTags).some((tag) => tag.startsWith('fairlead/'))) return false;
          const shape = JSON.stringify(resource);
          const fits = (node: NodeBody) =>
            Object.entries(resource).every(([type, amount]) => amount <= (node.available?.[type] ?? 0));
          if (!roomFor.has(shape)) roomFor.set(shape, open.some(fits));
          return roomFor.get(shape);
        },
      );
      if (fitting.length === 0) continue;
      const explanation: Explanation = await dev.get(
        `${partition}/application/${encodeURIComponent(app.applicationID)}/explain`,
      );
      const excused = new Set(
        explanation.waiting.flatMap((wait) => (aboutRoom.includes(wait.reason) ? [] : wait.allocationKeys)),
      );
      for (const { allocationKey } of fitting) {
        if (excused.has(allocationKey)) heldBack++;
        else neglected.push(keyOf(app.applicationID, allocationKey));
      }
    }
  }
  return { placed, waiting, neglected, heldBack };
}
