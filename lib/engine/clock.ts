import { expire } from './applications/lifecycle.ts';
import type { Cluster } from './cluster.ts';
import { fireApplicationTimer } from './placeholders/timeouts.ts';
import { nextSweepAt, sweepQueues } from './queues/sweep.ts';

export function nextTimerAt(cluster: Cluster): number {
  return Math.min(nextSweepAt(cluster), cluster.applicationTimers.nextAt, cluster.expiries.nextAt);
}

/** Moves the clock to `time`, firing each timer on the way at its own moment. Nothing is scheduled in between. */
export function advanceClock(cluster: Cluster, time: number): void {
  const { applicationTimers, expiries } = cluster;
  const until = Math.max(time, cluster.now);
  for (let at = nextTimerAt(cluster); at <= until; at = nextTimerAt(cluster)) {
    const isSweep = at === nextSweepAt(cluster);
    cluster.now = Math.max(cluster.now, at);
    if (isSweep) sweepQueues(cluster);
    else if (applicationTimers.next?.at === at) fireApplicationTimer(applicationTimers.next.subject);
    else if (expiries.next) expire(expiries.next.subject);
    cluster.changedAt = cluster.now;
  }
  cluster.now = until;
}
