// Hands tasks to agents, and takes their results.
import { groupBy } from '../../group-by.ts';
import type { AssignedJob, SyncAnswer, SyncRequest } from '../requests.ts';
import { mayRunQueue } from './agent-queues.ts';
import { attemptAll } from './attempt-all.ts';
import type { Controller } from './controller.ts';
import { type Host, takesWork, whyClosed } from './host.ts';
import { hostTopic, jobsOn, revisionOf, type StoredHost } from './hosts.ts';
import { isOpen, type Job } from './job.ts';
import { JobChange } from './job-change.ts';
import { hearFrom } from './membership.ts';
import { periodsOf } from './settings.ts';
import { isOnHost, isStarted, keyOf, type StartedTask } from './task.ts';
import type { HostReport } from './work-queue.ts';

/** Keeps an answer within what Lambda returns, even if every command and input is as long as it may be. */
const launchesPerAnswer = 12;
/** More hosts than this would spend their time losing races for the job's item. */
const directWritersMax = 16;
/** Several times what the scheduler takes to fill room that has been freed. */
const nextTasksWaitMs = 200;

export function isWide({ tasks }: Job): boolean {
  return new Set(tasks.filter(isOnHost).map(({ host }) => host)).size > directWritersMax;
}

export function applyReport(change: JobChange, report: HostReport, offerMaster: () => Job['master']): void {
  const { host, session, freed, ended, closed } = report;
  for (const each of ended) change.report(session, each);
  for (const key of freed) change.free(key, session);
  if (closed !== undefined) change.decline(host, closed);
  else change.claim({ host, session, offerMaster });
}

/** A wide job is only read here. What the report would change goes through the work queue, with other hosts' reports. */
async function takeReport(
  { jobs, work, agentQueues, now }: Controller,
  { labels }: Host,
  given: HostReport,
  offerMaster: () => Job['master'],
): Promise<{ job?: Job; isQueued?: boolean }> {
  const stored = await jobs.readStored(given.job);
  if (!stored) return {};
  // An ask that is older than the host's grant does not keep off it.
  const report = mayRunQueue(agentQueues, labels, stored.doc.queue)
    ? given
    : { ...given, closed: 'may not run this queue' };
  if (!isWide(stored.doc)) {
    return { job: await jobs.change(report.job, (change) => applyReport(change, report, offerMaster), stored) };
  }
  const trial = structuredClone(stored.doc);
  const change = new JobChange(trial, now());
  applyReport(change, report, offerMaster);
  change.finish();
  const isQueued = JSON.stringify(trial.tasks) !== JSON.stringify(stored.doc.tasks);
  const master = stored.doc.master ? undefined : trial.master;
  if (isQueued) await work.post({ kind: 'report', report: { ...report, master } });
  return { job: stored.doc, isQueued };
}

function noteHealth(host: Host, { leaving, ended }: SyncRequest): void {
  if (leaving) host.isLeaving = true;
  const kinds = new Set(ended.map(({ outcome }) => outcome.kind));
  const isMended = kinds.has('exited') && !kinds.has('host-failed') && host.pausedUntil === undefined;
  if (isMended && host.state === 'active') host.faults = undefined;
}

function assign({ taskRoles }: Controller, job: Job, mine: readonly StartedTask[]): AssignedJob {
  const { id, user, queue = '', count, resources, timeoutSeconds, master } = job;
  const limitsMemory = resources.memory !== undefined && !job.hasDefaultMemory;
  const tasks = mine.map((task) => ({
    key: keyOf(job, task),
    task: task.index,
    attempt: task.attempt,
    stop: task.stop !== undefined,
    stopCause: task.stop?.cause,
    signals: task.signals,
  }));
  return {
    id,
    number: job.number,
    hosts: job.gang ? job.lastRun?.hosts : undefined,
    user,
    queue,
    count,
    resources,
    limitsMemory,
    hasRole: taskRoles.has(queue),
    timeoutSeconds,
    master,
    tasks,
  };
}

/** A busy host always has news. If that kept ended jobs on its list, each sync would read all that it had ever run. */
async function forgetJobs(
  { hosts, jobs }: Controller,
  host: StoredHost,
  { finished, ended }: Record<'finished' | 'ended', readonly string[]>,
): Promise<void> {
  if (await hosts.forgetJobs(host, finished)) return;
  await hosts.forgetJobs(host, ended, { despiteNews: true });
  // One of them may have been retried meanwhile.
  await attemptAll(ended, async (id) => {
    const job = await jobs.read(id);
    if (job && isOpen(job)) await hosts.notify(host.doc.name, id);
  });
}

/**
 * The answer states all that the agent should be doing, so one that is lost is made good by the next. Where waiting is
 * free, an agent that is left idle and expects more tasks gets them in the same call.
 */
export function sync(controller: Controller, name: string, request: SyncRequest): Promise<SyncAnswer> {
  const { notifier, timings } = controller;
  const waitMs = notifier.isShared ? Math.min(nextTasksWaitMs, periodsOf(timings).holdMs) : 0;
  const isReady = ({ seen, jobs }: SyncAnswer): boolean =>
    seen < 0 || jobs.length === 0 || jobs.some(({ tasks }) => tasks.length > 0);
  return notifier.until(hostTopic(name), waitMs, () => syncOnce(controller, name, request), isReady);
}

async function syncOnce(controller: Controller, name: string, request: SyncRequest): Promise<SyncAnswer> {
  const { hosts, jobs, now, warn } = controller;
  const { session } = request;
  const { host, lease } = await hearFrom(controller, name, session, (doc) => noteHealth(doc, request));
  const known = new Set(request.known);
  const endedOf = groupBy(request.ended, ({ job }) => job);
  const freedOf = groupBy(request.freed ?? [], ({ job }) => job);
  // A host that has just failed a task is about to be paused.
  const hasFailed = request.ended.some(({ outcome }) => outcome.kind === 'host-failed');
  const closed = whyClosed(host.doc) ?? (hasFailed ? 'has failed' : undefined);
  const assigned: AssignedJob[] = [];
  const finished: string[] = [];
  const ended: string[] = [];
  const deferred: string[] = [];
  let portTaker: string | undefined;
  let launches = 0;
  let isComplete = true;
  let queuedAt: number | undefined;

  const syncJob = async (id: string): Promise<void> => {
    const offerMaster = (): Job['master'] => {
      portTaker ??= id;
      if (portTaker === id) return { address: host.doc.address, port: request.freePort };
      isComplete = false;
      return undefined;
    };
    const freed = (freedOf.get(id) ?? []).map(({ key }) => key);
    const report = { job: id, host: name, session, freed, ended: endedOf.get(id) ?? [], closed };
    const { job, isQueued } = await takeReport(controller, host.doc, report, offerMaster);
    if (isQueued) queuedAt = now();
    const here = job?.tasks.filter((task) => isOnHost(task) && task.host === name) ?? [];
    const mine = here.filter(isStarted).filter((task) => task.session === session);
    // The room that its tasks have just left probably goes to its next ones, so the agent keeps what it has fetched.
    const isExpectedBack =
      known.has(id) && endedOf.has(id) && takesWork(host.doc) && job?.tasks.some(({ state }) => state === 'asked');
    if (here.length === 0 && !isExpectedBack) finished.push(id);
    if (here.length === 0 && !(job && isOpen(job))) ended.push(id);
    if (!job || (mine.length === 0 && !isExpectedBack)) return;
    if (known.has(id)) assigned.push(assign(controller, job, mine));
    else if (++launches > launchesPerAnswer) isComplete = false;
    else {
      const launch = await jobs.readLaunch(id);
      assigned.push({ ...assign(controller, job, mine), launch });
    }
  };
  await attemptAll(jobsOn(host), (id) =>
    syncJob(id).catch((error) => {
      warn(`cannot sync job ${id} with host ${name}`, error);
      deferred.push(id);
    }),
  );

  await Promise.all([forgetJobs(controller, host, { finished, ended }), hosts.noteQueuedReports(host, queuedAt)]);
  if (host.doc.state === 'draining' && finished.length === jobsOn(host).length) {
    await hosts.change(name, (doc) => {
      if (doc.session === session && doc.state === 'draining') doc.state = 'drained';
    });
  }
  return { ...lease, seen: isComplete && deferred.length === 0 ? revisionOf(host) : -1, jobs: assigned, deferred };
}
