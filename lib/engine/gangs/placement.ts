import type { Node } from '../nodes/node.ts';
import { place } from '../scheduling/place.ts';
import type { Roster } from './gang.ts';
import { dropHold } from './holds.ts';
import { type Effort, type Ground, type Plan, pack } from './packing.ts';
import { heldNodesFor } from './precedence.ts';

/** Where the gang would go now. Quotas are the caller's business. */
export function planGang(roster: Roster, effort?: Effort): Plan | undefined {
  const { nodeIndex } = roster.leader.application.partition;
  const ground: Ground = {
    roomOn: (node) => node.available,
    candidates: (shape, count) => {
      const held = heldNodesFor(roster.leader, roster.need, { shape, count });
      const open = nodeIndex.several(shape, count, () => true);
      return held.length === 0 ? open : [...open, ...held].sort(nodeIndex.order.compare).slice(0, count);
    },
  };
  return pack(roster, ground, effort);
}

/** Places every member, or none. */
export function placeGang(roster: Roster, effort?: Effort): boolean {
  const { leader, members } = roster;
  const plan = planGang(roster, effort);
  if (!plan) return false;
  if (leader.gang) dropHold(leader.gang);
  for (const member of members) place(member, plan.get(member) as Node);
  leader.application.partition.agenda.work += members.length;
  return true;
}
