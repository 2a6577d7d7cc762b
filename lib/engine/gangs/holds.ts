// A hold is a reservation for every member of a gang at once. It is taken and lost whole, so two gangs can never each
// keep a part of what the other needs.
import { type Ask, compareAsks, Flag } from '../applications/ask.ts';
import type { Node } from '../nodes/node.ts';
import { reserve, unreserve } from '../scheduling/reservations.ts';
import { inArrivalOrder } from '../structures/collections.ts';
import type { Gang, Roster } from './gang.ts';
import type { Plan } from './packing.ts';

export function dropHold(gang: Gang): void {
  if (gang.holdingMembers === 0) return;
  for (const member of inArrivalOrder(gang.waiting)) unreserve(member);
}

/** Call when a running member has gone. If it was the last, no replacement may keep a node to start on alone. */
export function dropLoneReservations(gang: Gang): void {
  if (gang.isRunning) return;
  for (const member of inArrivalOrder(gang.waiting)) if (!member.has(Flag.holding)) unreserve(member);
}

/** An ask that came before the gang, or has a stronger claim, keeps its reservation and is served there first. */
function givesWay(ask: Ask, { leader }: Roster): boolean {
  return ask.requiredNode === undefined && !ask.awaitsVictims && compareAsks(leader, ask) < 0;
}

export function takeHold(roster: Roster, plan: Plan): void {
  const { leader, members } = roster;
  if (leader.gang) dropHold(leader.gang);
  for (const member of members) {
    const node = plan.get(member) as Node;
    if (node.heldBy && node.heldBy !== leader.gang) dropHold(node.heldBy);
    for (const ask of inArrivalOrder(node.reservations)) if (givesWay(ask, roster)) unreserve(ask);
    reserve(member, node, true);
  }
}
