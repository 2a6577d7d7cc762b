// Asks that have reserved a node go before all others, in the usual order among themselves. Within an application,
// those that their own node can serve go before those that have found room elsewhere.
import type { Ask } from '../applications/ask.ts';
import { mostHeldRoom } from '../gangs/precedence.ts';
import { hasQuota, mayStart } from '../limits/gates.ts';
import type { Node } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import { preemptOnRequiredNode } from '../preemption/required-node.ts';
import { fits } from '../resources/vector.ts';
import { ALWAYS, type Sieve } from '../structures/ordered-set.ts';
import { findNode } from './node-search.ts';
import { place } from './place.ts';
import { fitsOwnNode } from './reserved-agenda.ts';

const mayRun = (ask: Ask): boolean => hasQuota(ask) && mayStart(ask.application) && !ask.awaitsPlaceholder;

/** Stops early, leaving the phase stale, when the work runs out. */
export function runReservedPhase(partition: Partition, workMax: number): void {
  const { agenda, nodeIndex, root } = partition;
  const { reserved } = agenda;
  const heldRoom = mostHeldRoom(partition);
  const hope: Sieve = {
    admits: (least, flags) =>
      flags === ALWAYS || nodeIndex.mayHold(least) || (heldRoom !== undefined && fits(least, heldRoom)),
  };
  const replacements: Ask[] = [];
  reserved.wakeForPhase(heldRoom);
  for (let ask = reserved.order.candidate(root, hope); ask; ask = reserved.order.candidate(root, hope)) {
    const own = ask.node as Node;
    serve(ask);
    if (ask.status === 'placed') {
      // With one reservation less, a node that a gang holds may be open to any ask that outranks the gang.
      if (++agenda.work >= workMax || own.heldBy !== undefined) return;
      reserved.wake([...own.reservations, ...replacements.splice(0).filter((other) => partition.reserved.has(other))]);
      reserved.wakeHelped();
    } else {
      agenda.work += 0.25;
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
  const node = fitsOwnNode(ask) ? own : ask.requiredNode === undefined ? findNode(ask) : undefined;
  if (node !== undefined && mayRun(ask)) {
    place(ask, node);
  } else if (node === undefined && ask.requiredNode === undefined) {
    reserved.sleepForRoom(ask);
  } else {
    if (node === undefined && !ask.awaitsVictims && mayRun(ask)) preemptOnRequiredNode(ask, own);
    reserved.putOff(ask);
  }
}
