import type { Reply, ReplyMessage } from '../../client/index.ts';
import { groupBy } from '../../group-by.ts';
import { jobIdPattern } from '../names.ts';
import { attemptAll } from './attempt-all.ts';
import type { Controller } from './controller.ts';
import { applicationOf, isOpen, type Job, jobIdOf } from './job.ts';
import type { Versions } from './lookups.ts';
import { type Findings, type News, newsOf } from './news.ts';

/** Applies a batch from the reply queue, with one write for each job. A repeat, of all or part, is harmless. */
export async function takeReplies(controller: Controller, batch: readonly ReplyMessage[]): Promise<void> {
  const { link, cluster, claimReviews } = controller;
  const { position, messages, wasReset, needsResync } = await link.read(batch);
  const era = `${position.incarnation}/${position.epoch}`;
  if (wasReset) await rebuild(controller, era);
  if (needsResync) await cluster.resync();
  const latest = messages.findLast(({ stream }) => stream === 'allocation');
  const versions = { configuration: `${era}/${latest?.infraSequence}`, nodes: `${era}/${latest?.nodeSequence}` };
  const replies = messages.flatMap((message) => message.replies);
  const byJob = groupBy(replies.flatMap(newsOf), (news) => jobIdOf(news.application ?? ''));
  const unsettled: string[] = [];
  await attemptAll(byJob, async ([id, news]) => {
    const job = await tellJob(controller, id, news, versions);
    const isWaitedOn = job && isOpen(job) && (!job.admitted || job.tasks.some(({ state }) => state === 'placed'));
    if (isWaitedOn) unsettled.push(id);
  });
  for (const reply of replies) await tellHosts(controller, reply);
  await claimReviews.request(unsettled);
  await link.advance(batch);
}

async function tellJob(controller: Controller, id: string, all: readonly News[], versions: Versions) {
  const { jobs, cluster } = controller;
  const stored = jobIdPattern.test(id) ? await jobs.readStored(id) : undefined;
  const findings = stored && (await lookUp(controller, stored.doc, all, versions));
  const job =
    findings &&
    (await jobs.change(
      id,
      (change, current) => {
        for (const news of all) if (news.application === applicationOf(current)) news.apply(change, current, findings);
      },
      stored,
    ));
  const strays = all.filter(({ isHeld, application }) => isHeld && (!job || application !== applicationOf(job)));
  for (const application of new Set(strays.map((news) => news.application ?? ''))) {
    await cluster.removeApplication(application);
  }
  return job;
}

async function lookUp(
  { lookups, jobs, now }: Controller,
  job: Job,
  all: readonly News[],
  versions: Versions,
): Promise<Findings> {
  const current = all.filter(({ application }) => application === applicationOf(job));
  const isAccepted = !job.admitted && isOpen(job) && current.some(({ needs }) => needs === 'admission');
  const needsHosts = job.tasks.some(({ avoid }) => avoid) && current.some(({ needs }) => needs === 'hosts');
  const queues = new Map<string, string | undefined>();
  for (const { preemptor } of current) {
    if (preemptor !== undefined && !queues.has(preemptor)) queues.set(preemptor, (await jobs.read(preemptor))?.queue);
  }
  return {
    admission: isAccepted ? await lookups.admissionOf(job, versions) : undefined,
    hosts: needsHosts ? await lookups.hosts(versions) : undefined,
    queues,
    now: now(),
  };
}

async function tellHosts({ hosts, cluster, warn }: Controller, { type, body, inReplyTo }: Reply): Promise<void> {
  if (type === 'NodeResponse') {
    await attemptAll(body.rejected ?? [], async ({ nodeID, reason }) => {
      if (nodeID) await hosts.refuse(nodeID, inReplyTo, reason);
    });
  } else if (type === 'ResyncResponse') {
    await attemptAll(body.nodes ?? [], async ({ nodeID: name }) => {
      if (!name || (await hosts.read(name))) return;
      await cluster.changeNode({ name, resources: {}, labels: {} }, 'DECOMISSION');
    });
  } else if (type === 'ErrorResponse' || (type === 'RegisterResourceManagerResponse' && !body.accepted)) {
    warn(`the scheduler refused request ${inReplyTo}: ${body.reason}`);
  }
}

/** Tells a scheduler that was wiped or restored about every host and live job. */
async function rebuild({ cluster, hosts, catalogue, jobs }: Controller, era: string): Promise<void> {
  await cluster.register();
  await attemptAll(await hosts.all(), ({ doc: { name } }) => hosts.createNodeAgain(name));
  const ids: string[] = [];
  for await (const { id } of catalogue.live()) ids.push(id);
  await attemptAll(ids, (id) => jobs.change(id, (change) => change.refile(era)));
}
