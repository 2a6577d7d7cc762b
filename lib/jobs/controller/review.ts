// Looks at a job for what no request or reply brings about: time that has passed, and other jobs that have ended.
import { backOffMs } from '../../back-off.ts';
import { attemptAll } from './attempt-all.ts';
import { claimMs, sharedReviewMs } from './claim-reviews.ts';
import type { Controller } from './controller.ts';
import { isWide } from './dispatch.ts';
import { applicationOf, isOpen, type Job } from './job.ts';
import { isOnHost, type PlacedTask } from './task.ts';

/** The claims of a wide job go through the work queue. */
const wideClaimMs = 30_000;
const claimMsMax = 60_000;

export async function reviewJob(controller: Controller, id: string): Promise<Job | undefined> {
  const { jobs, hosts, lookups, work, now } = controller;
  const stored = await jobs.readStored(id);
  if (!stored || !isOpen(stored.doc)) return stored && jobs.change(id, () => {}, stored);
  const { doc: before } = stored;
  const application = applicationOf(before);
  const admission = before.admitted ? undefined : await lookups.admissionOf(before);
  const parents = await readParents(controller, before);
  const { missedClaims = 0 } = before;
  const allowedMs = backOffMs(missedClaims, { firstMs: isWide(before) ? wideClaimMs : claimMs, maxMs: claimMsMax });
  // The clock is read once, so that a placement that falls due during this review gets another.
  const overdueSince = now() - allowedMs;
  const overdue = claimable(before).filter(({ offeredAt }) => offeredAt <= overdueSince);
  const quietHosts = new Set(overdue.map(({ host }) => host));
  await attemptAll(quietHosts, (host) => hosts.markQuiet(host));
  const job = await jobs.change(
    id,
    (change, current) => {
      if (admission && applicationOf(current) === application) change.admit(admission);
      change.meetDependencies(parents);
      if (quietHosts.size > 0) current.missedClaims = missedClaims + 1;
      for (const host of quietHosts) change.decline(host, 'does not answer');
      change.stopAvoiding((_, { until }) => now() >= until);
    },
    stored,
  );
  // Each placement brings one review, which is too early for these.
  const needsAnother =
    job && (job.gang || isWide(job) || missedClaims > 0) && job.tasks.some(({ state }) => state === 'placed');
  if (job && isNearlyOverdue(job, overdueSince)) await work.post({ kind: 'review', jobs: [id] }, sharedReviewMs);
  else if (needsAnother && !hasNewerOffer(job, now() - claimMs + sharedReviewMs))
    await work.post({ kind: 'review', jobs: [id] }, claimMs);
  return job;
}

/** Such a placement may have shared an earlier one's review. */
function isNearlyOverdue({ tasks }: Job, overdueSince: number): boolean {
  return tasks.some(
    (task) =>
      task.state === 'placed' && task.offeredAt > overdueSince && task.offeredAt <= overdueSince + sharedReviewMs,
  );
}

/** An array's newer placement has a review of its own on the way, so reviews do not multiply. */
function hasNewerOffer(job: Job, since: number): boolean {
  return !job.gang && job.tasks.some((task) => task.state === 'placed' && task.offeredAt > since);
}

/** The placed tasks that wait for nothing but their hosts. */
function claimable({ tasks, gang, master }: Job): PlacedTask[] {
  const placed = tasks.filter((task) => task.state === 'placed');
  if (!gang || master) return placed;
  return tasks.every(isOnHost) ? placed.filter(({ index }) => index === 0) : [];
}

async function readParents({ jobs }: Controller, { awaits = [] }: Job): Promise<Map<string, Job | undefined>> {
  const parents = new Map<string, Job | undefined>();
  await attemptAll(new Set(awaits.map(({ job }) => job)), async (id) => parents.set(id, await jobs.read(id)));
  return parents;
}
