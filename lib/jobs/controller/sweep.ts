import { limits } from '../../protocol/limits.ts';
import type { Listing } from '../store/catalogue.ts';
import { admitLate } from './admission.ts';
import { attemptAll } from './attempt-all.ts';
import type { Controller } from './controller.ts';
import { isRunning } from './job.ts';
import { isSilent, removeHost } from './membership.ts';

/** Longer than any invocation that could still be storing the job. */
const abandonedAfterMs = 15 * 60_000;
const expiriesPerSweep = 2000;

/** Removes silent hosts, finishes what crashed invocations left undone, and deletes old jobs. Idle, it only reads. */
export async function sweep(controller: Controller): Promise<void> {
  await attemptAll([sweepHosts, repairJobs, expireJobs], (step) => step(controller));
}

async function sweepHosts(controller: Controller): Promise<void> {
  const due = (await controller.hosts.all()).filter(
    ({ doc, owed }) => owed.length > 0 || doc.state === 'gone' || isSilent(controller, doc),
  );
  await attemptAll(due, ({ doc }) => removeHost(controller, doc.name, (host) => isSilent(controller, host)));
}

async function repairJobs(controller: Controller): Promise<void> {
  const listings = await controller.catalogue.nextRound(limits.jobsPerSweep);
  if (listings.length === 0) return;
  const sessions = new Set((await controller.hosts.all()).map(({ doc }) => doc.session));
  await attemptAll(listings, (listing) => repairJob(controller, listing, sessions));
}

async function repairJob(controller: Controller, listing: Listing, sessions: ReadonlySet<string>): Promise<void> {
  const { jobs, hosts, catalogue, now } = controller;
  const job = await jobs.change(listing.id, () => {});
  if (!job) {
    if (now() - listing.submittedAt > abandonedAfterMs) await jobs.purge(listing);
    return;
  }
  if (job.endedAt !== undefined) await catalogue.close(job, job.endedAt);
  await admitLate(controller, job);
  // A slow invocation can hand a task to a host that another has just removed.
  for (const { host = '', session = '' } of job.tasks.filter(isRunning)) {
    if (sessions.has(session) || (await hosts.read(host))?.doc.session === session) continue;
    await jobs.change(job.id, (change) => change.loseSession(session));
  }
}

async function expireJobs({ catalogue, jobs, timings, now }: Controller): Promise<void> {
  const expired: (Listing & { readonly endedAt: number })[] = [];
  for await (const listing of catalogue.endedBefore(now() - timings.retentionMs)) {
    if (expired.push(listing) === expiriesPerSweep) break;
  }
  await attemptAll(expired, (listing) => jobs.purge(listing, listing.endedAt));
}
