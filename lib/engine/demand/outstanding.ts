// Tells the RM, once for each ask, of work that more machines would let run. Asks told of earlier stay charged to
// their quotas while they wait, so the signals never add up to more than a quota allows.
import type { Application } from '../applications/application.ts';
import { type Ask, Flag } from '../applications/ask.ts';
import { bookSignal } from '../books/asks.ts';
import { setFlag } from '../books/changes.ts';
import type { Partition } from '../partition.ts';
import { leastOf, sumOf, type Vector } from '../resources/vector.ts';
import { FairWalk } from '../scheduling/fair-walk.ts';
import { allowancesOf, hasBudget, partyOf } from './budget.ts';

const REASON = 'request is waiting for cluster resources become available';

function budgetTest(application: Application): (need: Vector) => boolean {
  const allowances = allowancesOf(application, application.limited);
  return (need) => allowances.every((allowance) => hasBudget(allowance, need));
}

export function signalOutstanding(partition: Partition): void {
  const { agenda, unsignalled } = partition;
  agenda.refresh();
  const hopeful = unsignalled.takeHopeful();
  if (hopeful.length === 0) return;
  const walk = new FairWalk(partition, hopeful);
  for (const application of walk) {
    const parked = application.unsignalled?.parked;
    unsignalled.unpark(application);
    unsignalled.parkIfRuledOut(application, signalBacklog(application));
    const next = parked?.firstAffordable(application.queue);
    if (next) walk.add(next);
  }
}

/** Returns the least that any ask or gang needs which has been left for want of budget. */
function signalBacklog(application: Application): Vector | undefined {
  const backlog = application.unsignalled;
  const isWithinBudget = budgetTest(application);
  if (!backlog || !isWithinBudget(backlog.floor)) return backlog?.floor;
  let leastRefused: Vector | undefined;
  const judged = new Set<Ask>();
  for (const ask of backlog.inOrder()) {
    // A gang is judged once, whole. Its leader may have been signalled before another member was replaced.
    const leader = ask.gang?.roster?.leader;
    if (leader && judged.has(leader)) continue;
    if (leader) judged.add(leader);
    const members = leader ? readyMembers(leader) : partyOf(ask)?.members;
    if (!members) continue;
    const need = leader ? sumOf(members.map(({ shape }) => shape.vector)) : ask.shape.vector;
    if (isWithinBudget(need)) members.forEach(signal);
    else leastRefused = leastOf(leastRefused ?? need, need);
    if (!isWithinBudget(backlog.floor)) return backlog.floor;
  }
  return leastRefused;
}

/** The gang's unsignalled members, once all have been attempted. */
function readyMembers(leader: Ask): Ask[] | undefined {
  const members = partyOf(leader)?.members.filter((member) => !member.has(Flag.signalled));
  return members?.every((member) => member.has(Flag.attempted)) ? members : undefined;
}

function signal(ask: Ask): void {
  const { application } = ask;
  bookSignal(ask, -1);
  setFlag(ask, Flag.signalled, true);
  bookSignal(ask, 1);
  // No new machine helps an ask that requires a node, but it will take its part of the quota all the same.
  if (ask.requiredNode !== undefined) return;
  application.partition.cluster.reporter.reply('UpdateContainerSchedulingStateRequest', {
    applicationID: application.id || undefined,
    allocationKey: ask.key || undefined,
    state: 'FAILED',
    reason: REASON,
  });
}
