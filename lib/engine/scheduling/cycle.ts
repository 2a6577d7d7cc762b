import { delays } from '../delays.ts';
import { signalOutstanding } from '../demand/outstanding.ts';
import { isHoldPhaseDue, runHoldPhase } from '../gangs/hold-phase.ts';
import type { Partition } from '../partition.ts';
import { runSwapPhase } from '../placeholders/swap-phase.ts';
import { enforceQuotas } from '../preemption/quota.ts';
import { nextQuotaDeadline } from '../preemption/quota-deadlines.ts';
import { Hope } from './hope.ts';
import { takeNormalStep } from './normal-phase.ts';
import { unreserve } from './reservations.ts';
import { runReservedPhase } from './reserved-phase.ts';

/** Decides until nothing is left to decide or the work is used up. Returns the work left: above 0 only at rest. */
export function decide(partition: Partition, work: number): number {
  const { agenda } = partition;
  const hope = new Hope(partition);
  agenda.work = 0;
  agenda.catchUp(partition.cluster.now);
  // Each phase runs only when those before it have nothing to do, however the work is sliced.
  while (agenda.work < work) {
    agenda.refresh();
    if (agenda.reservationsAreStale && partition.reserved.size > 0) runReservedPhase(partition, work);
    else if (isHoldPhaseDue(partition)) runHoldPhase(partition);
    else if (agenda.swapsDue.size > 0) runSwapPhase(partition, work);
    else if (takeNormalStep(partition, hope) || dropExpiredReservations(partition)) agenda.work++;
    else return Math.max(1, work - agenda.work);
  }
  return 0;
}

function dropExpiredReservations(partition: Partition): boolean {
  const expired = partition.reservationAges.expired(partition.cluster.now);
  for (const ask of expired) unreserve(ask);
  return expired.length > 0;
}

/** What follows scheduling once every partition is at rest. */
export function finishCycle(partition: Partition): void {
  enforceQuotas(partition);
  signalOutstanding(partition);
  partition.agenda.forgetRemoved();
}

/** A preemption that failed would fail again, unless something has changed since or a reservation has gone stale. */
function nextUsefulRetry({ agenda, cluster, reserved }: Partition): number {
  const { nextAt } = agenda.retries;
  const triedAt = nextAt - delays.preemptionRetry;
  if (nextAt === Infinity || triedAt <= cluster.changedAt) return nextAt;
  let next = Infinity;
  for (const { createdAt } of reserved) {
    const staleAt = createdAt + delays.staleReservation + 1;
    if (staleAt > triedAt) next = Math.min(next, staleAt);
  }
  return Math.max(next, nextAt);
}

/** When time alone next makes a cycle worth running. */
export function nextCycleAt(partition: Partition): number {
  const { agenda } = partition;
  const { alarms, backoffs } = agenda;
  const soonest = Math.min(alarms.nextAt, backoffs.nextAt, nextUsefulRetry(partition), nextQuotaDeadline(partition));
  return partition.reservationAges.nextExpiry(partition.cluster.now, soonest);
}
