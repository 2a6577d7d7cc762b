// Tells the RM, once for each ask, of work that more machines would let run. Asks told of earlier stay charged to
// their quotas while they wait, so the signals never add up to more than a quota allows.
import type { Application } from '../applications/application.ts';
import { type Ask, compareAsks, Flag } from '../applications/ask.ts';
import { bookSignal } from '../books/asks.ts';
import { setFlag } from '../books/changes.ts';
import type { Partition } from '../partition.ts';
import { leastOf, sumOf, type Vector } from '../resources/vector.ts';
import { FairWalk } from '../scheduling/fair-walk.ts';
import { allowancesOf, areMet, partyOf } from './budget.ts';

const REASON = 'request is waiting for cluster resources become available';

function budgetTest(application: Application): (need: Vector) => boolean {
  const allowances = allowancesOf(application, application.limited);
  return (need) => areMet(allowances, need, (holder, type) => holder.signalled.at(type));
}

export function signalOutstanding(partition: Partition): void {
  const { backlogs } = partition.unsignalled;
  const mayFit = (application: Application): boolean => budgetTest(application)(backlogs.get(application)?.floor ?? []);
  const hopeful = partition.unsignalled.takeStale().filter(mayFit);
  if (hopeful.length === 0) return;
  for (const application of new FairWalk(partition, hopeful)) {
    const backlog = backlogs.get(application);
    const isWithinBudget = budgetTest(application);
    if (!backlog || !isWithinBudget(backlog.floor)) continue;
    // A gang is judged once, in the turn of its leader, who may have been signalled before a member was replaced.
    for (const ask of new Set([...backlog.asks].sort(compareAsks).map((ask) => ask.gang?.roster?.leader ?? ask))) {
      const members = partyOf(ask)?.members.filter((member) => !member.has(Flag.signalled));
      if (!members?.every((member) => member.has(Flag.attempted))) continue;
      if (isWithinBudget(sumOf(members.map(({ shape }) => shape.vector)))) members.forEach(signal);
      if (!isWithinBudget(backlog.floor)) break;
    }
    const left = [...backlog.asks].map(({ shape }) => shape.vector);
    if (left.length > 0) backlog.floor = left.reduce(leastOf);
  }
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
