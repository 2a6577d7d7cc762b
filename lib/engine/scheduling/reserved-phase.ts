// Asks that have reserved a node go before all others, in the usual order among themselves. Within an application,
// those that their own node can serve go before those that have found room elsewhere.
import type { Ask } from '../applications/ask.ts';
import { hasQuota, mayStart } from '../limits/gates.ts';
import type { Node } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import { preemptOnRequiredNode } from '../preemption/required-node.ts';
import { ALWAYS, type Sieve } from '../structures/ordered-set.ts';
import { findNode } from './node-search.ts';
import { place } from './place.ts';
import { fitsOwnNode } from './reserved-agenda.ts';

const mayRun = (ask: Ask): boolean => hasQuota(ask) && mayStart(ask.application) && !ask.awaitsPlaceholder;

/** Stops early, leaving the phase stale, when the work runs out. */
export function runReservedPhase(partition: Partition, workMax: number): void {
  const { agenda, nodeIndex, root } = partition;
  const { reserved } = agenda;
  const hope: Sieve = {
    admits: (least, flags) => flags === ALWAYS || nodeIndex.mayHold(least) || nodeIndex.mayHoldOnHeld(least),
  };
  const replacements: Ask[] = [];
  reserved.wakeForPhase(partition.holds.size > 0);
  for (let ask = reserved.order.candidate(root, hope); ask; ask = reserved.order.candidate(root, hope)) {
    const own = ask.node as Node;
    const { reservationChanges } = agenda;
    serve(ask);
    if (ask.status === 'placed') {
      // With one reservation less, a node that a gang holds may be open to any ask that outranks the gang.
      if (++agenda.work >= workMax || own.heldBy !== undefined) return;
      reserved.wake([...own.reservations, ...replacements.splice(0).filter((other) => partition.reserved.has(other))]);
      reserved.wakeHelped();
    } else {
      agenda.work += 0.25;
      // Evicting a gang frees the nodes that its replacements had reserved.
      if (agenda.reservationChanges !== reservationChanges) return;
      if (ask.gang) replacements.push(ask);
    }
    agenda.refresh();
  }
  agenda.reservationsAreStale = false;
}

/** Places the ask, or else takes it out of the order. */
function serve(ask: Ask): void {
  const { reserved } = ask.application.partition.agenda;
  const own = ask.node as Node;
  const isTied = ask.requiredNode !== undefined;
  const node = fitsOwnNode(ask) ? own : isTied ? undefined : findNode(ask);
  if (node === undefined && !isTied) reserved.sleepForRoom(ask);
  else if (!mayRun(ask)) reserved.putOff(ask);
  else if (node !== undefined) place(ask, node);
  else makeRoom(ask, own);
}

function makeRoom(ask: Ask, node: Node): void {
  const { reserved } = node.partition.agenda;
  if (!ask.awaitsVictims) preemptOnRequiredNode(ask, node);
  // Victims, and the gangs that could be, may leave or change on other nodes.
  if (ask.awaitsVictims || node.allocations.some(({ gang }) => gang !== undefined)) reserved.putOff(ask);
  else reserved.sleepForOwnNode(ask);
}
