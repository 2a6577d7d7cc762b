import type { Reply, ReplyMessage, WireAllocation, WireRelease } from '../../client/index.ts';
import { groupBy } from '../../group-by.ts';
import { jobIdPattern } from '../names.ts';
import { findQueue } from './admission.ts';
import { attemptAll } from './attempt-all.ts';
import type { Controller } from './controller.ts';
import { applicationOf, type Job, jobIdOf } from './job.ts';
import type { JobChange } from './job-change.ts';

interface News {
  readonly application: string | undefined;
  /** It shows that the scheduler holds the application, which must go if it is no job's. */
  readonly isHeld?: true;
  readonly needsQueue?: true;
  apply(change: JobChange, job: Job, queue: string | undefined): void;
}

/** Applies a batch from the reply queue, with one write for each job. A repeat, of all or part, is harmless. */
export async function takeReplies(controller: Controller, batch: readonly ReplyMessage[]): Promise<void> {
  const { link, cluster } = controller;
  const { position, messages, wasReset, needsResync } = await link.read(batch);
  if (wasReset) await rebuild(controller, `${position.incarnation}/${position.epoch}`);
  if (needsResync) await cluster.resync();
  const replies = messages.flatMap((message) => message.replies);
  const byJob = groupBy(replies.flatMap(newsOf), (news) => jobIdOf(news.application ?? ''));
  await attemptAll(byJob, ([id, news]) => tellJob(controller, id, news));
  for (const reply of replies) await tellHosts(controller, reply);
  await link.advance(batch);
}

async function tellJob(controller: Controller, id: string, all: readonly News[]): Promise<void> {
  const queues = new Map<News, string | undefined>();
  for (const news of all) if (news.needsQueue) queues.set(news, await findQueue(controller, news.application ?? ''));
  const edit = (change: JobChange, job: Job): void => {
    for (const news of all) if (news.application === applicationOf(job)) news.apply(change, job, queues.get(news));
  };
  const job = jobIdPattern.test(id) ? await controller.jobs.change(id, edit) : undefined;
  const strays = all.filter(({ isHeld, application }) => isHeld && (!job || application !== applicationOf(job)));
  for (const application of new Set(strays.map((news) => news.application ?? ''))) {
    await controller.cluster.removeApplication(application);
  }
}

const placement = ({ applicationID, allocationKey = '', nodeID = '' }: WireAllocation): News => ({
  application: applicationID,
  isHeld: true,
  apply: (change) => change.place(allocationKey, nodeID),
});

const release = ({ applicationID, allocationKey = '', terminationType }: WireRelease): News => ({
  application: applicationID,
  apply: (change) => change.revoke(allocationKey, terminationType === 'PREEMPTED_BY_SCHEDULER'),
});

/** The job already knows of a release that it asked for itself. */
function isEcho({ applicationID, terminationType }: WireRelease, inReplyTo: string | undefined): boolean {
  return terminationType === 'STOPPED_BY_RM' && inReplyTo?.startsWith(`${applicationID}:`) === true;
}

function newsOf({ type, body, inReplyTo }: Reply): News[] {
  switch (type) {
    case 'ApplicationResponse':
      return [
        ...(body.accepted ?? []).map(
          ({ applicationID }): News => ({
            application: applicationID,
            needsQueue: true,
            apply: (change, job, queue) => (queue !== undefined || !job.askedQueue) && change.admit(queue),
          }),
        ),
        ...(body.rejected ?? []).map(
          ({ applicationID, reason }): News => ({
            application: applicationID,
            apply: (change) => change.refuse(reason),
          }),
        ),
        // It completes under a live job if a host took its last task, and the controller was too late to ask again.
        ...(body.updated ?? [])
          .filter(({ state }) => state === 'Completed' || state === 'Failed')
          .map(({ applicationID }): News => ({ application: applicationID, apply: (change) => change.refile() })),
      ];
    case 'AllocationResponse':
      return [
        ...(body.new ?? []).map(placement),
        ...(body.released ?? []).filter((each) => !isEcho(each, inReplyTo)).map(release),
        ...(body.rejectedAllocations ?? []).map(
          ({ applicationID, allocationKey = '', reason }): News => ({
            application: applicationID,
            apply: (change) => change.rejectAsk(allocationKey, reason),
          }),
        ),
      ];
    case 'ResyncResponse':
      return [
        ...(body.applications ?? []).map(
          ({ applicationID, queueName }): News => ({
            application: applicationID,
            isHeld: true,
            apply: (change) => change.admit(queueName),
          }),
        ),
        ...(body.allocations ?? []).map(placement),
        ...(body.releases ?? []).map(release),
      ];
    case 'ErrorResponse':
      return [
        {
          application: inReplyTo?.split(':', 1)[0],
          apply: (change) => change.fail(`the scheduler refused the job: ${body.reason}`),
        },
      ];
    default:
      return [];
  }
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
  await attemptAll(await hosts.all(), ({ doc: { name } }) =>
    hosts.change(name, ({ state }) => (state === 'gone' ? undefined : state === 'active' ? 'CREATE' : 'CREATE_DRAIN')),
  );
  const ids: string[] = [];
  for await (const { id } of catalogue.live()) ids.push(id);
  await attemptAll(ids, (id) => jobs.change(id, (change) => change.refile(era)));
}
