import { randomUUID } from 'node:crypto';
import type { RequestMessage, RequestSender } from '../../client/index.ts';
import { askTagNames, taintsAttribute } from '../../protocol/constraints.ts';
import { relationTagNames } from '../../protocol/relations/tags.ts';
import { isSelectorWord } from '../../protocol/selector.ts';
import type { NodeAction, StringMap } from '../../protocol/values.ts';
import { toWireResource } from '../../protocol/wire.ts';
import type { HostSummary } from '../bodies.ts';
import { agentRoleLabel, gpuLabel, hostNameLabel } from '../names.ts';
import { type AgentQueues, rolesBarredFrom } from './agent-queues.ts';
import type { Job, JobEffect } from './job.ts';
import { gangNameOf, keyOf, type Task } from './task.ts';

export const rmID = 'jobs';
export const partitionName = 'default';

export type Sender = Pick<RequestSender, 'send' | 'sendUnordered'>;
type Machine = Pick<HostSummary, 'name' | 'resources' | 'labels' | 'taints'>;

/** What the cluster's queues get where their file is silent: packed hosts, and priorities that stay within a queue. */
export const clusterDefaults: StringMap = {
  'defaults.nodesortpolicy': 'binpacking',
  'defaults.priority.policy': 'fence',
};

/** Puts jobs and hosts in the scheduler's terms, and posts them. */
export class Cluster {
  readonly #sender: Sender;
  readonly #config: string | undefined;
  readonly #agentQueues: AgentQueues;

  /** Without `config`, a registration takes the one that was deployed. */
  constructor(sender: Sender, config?: string, agentQueues: AgentQueues = {}) {
    this.#sender = sender;
    this.#config = config;
    this.#agentQueues = agentQueues;
  }

  async register(): Promise<void> {
    const body = { rmID, ifAbsent: true, config: this.#config, extraConfig: clusterDefaults };
    await this.#sender.send({ type: 'RegisterResourceManagerRequest', body });
  }

  async configure(config: string, extra?: StringMap): Promise<string> {
    const id = randomUUID();
    const extraConfig = { ...clusterDefaults, ...extra };
    await this.#sender.send({ type: 'UpdateConfigurationRequest', id, body: { rmID, config, extraConfig } });
    return id;
  }

  async resync(): Promise<void> {
    await this.#sender.send({ type: 'ResyncRequest', body: { rmID } });
  }

  async changeNode({ name, resources, labels, taints }: Machine, action: NodeAction, id?: string): Promise<void> {
    const isNew = action === 'CREATE' || action === 'CREATE_DRAIN';
    const described = { ...labels, ...(taints?.length && { [taintsAttribute]: taints.join(',') }) };
    const attributes = { ...(isNew && described), 'si/node-partition': partitionName };
    const node = {
      nodeID: name,
      action,
      attributes,
      schedulableResource: isNew ? toWireResource(resources) : undefined,
    };
    await this.#sender.send({ type: 'NodeRequest', id, body: { rmID, nodes: [node] } });
  }

  async removeApplication(applicationID: string): Promise<void> {
    await this.#sender.send(removal([applicationID]));
  }

  /** Ids begin with the application's, by which a refusal finds its job. Only one job's requests need an order. */
  async carryOut(job: Job, effect: JobEffect, stamp: string): Promise<void> {
    const { application, add, asks, releases, remove } = effect;
    const send = (step: string, request: RequestMessage): Promise<unknown> =>
      this.#sender.sendUnordered({ ...request, id: `${application}:${stamp}:${step}` });
    if (add) await send('add', addition(job, application));
    if (asks || releases) await send('ask', allocations(job, effect, rolesBarredFrom(this.#agentQueues, job.queue)));
    if (remove) await send('remove', removal(remove));
  }
}

function addition({ askedQueue, user, groups }: Job, applicationID: string): RequestMessage {
  const application = { applicationID, partitionName, queueName: askedQueue, ugi: { user, groups: [...groups] } };
  return { type: 'ApplicationRequest', body: { rmID, new: [application] } };
}

function removal(applicationIDs: readonly string[]): RequestMessage {
  const remove = applicationIDs.map((applicationID) => ({ applicationID, partitionName }));
  return { type: 'ApplicationRequest', body: { rmID, remove } };
}

type Constrained = Pick<Job, 'selector' | 'tolerations' | 'gang' | 'count' | 'near' | 'timeoutSeconds'>;

export function constraintTagsOf(job: Constrained, gangName = 'gang'): StringMap {
  return {
    ...(job.selector && { [askTagNames.selector]: job.selector }),
    ...(job.tolerations?.length && { [askTagNames.tolerations]: job.tolerations.join(',') }),
    ...(job.gang && { [askTagNames.gang]: gangName, [askTagNames.gangSize]: String(job.count) }),
    ...(job.near && { [askTagNames.gangNear]: job.near }),
    ...(job.timeoutSeconds && { [askTagNames.maxRunTime]: `${Math.ceil(job.timeoutSeconds)}s` }),
  };
}

export function tagsOf(job: Job, key: string, task: Task | undefined, barredRoles: readonly string[]): StringMap {
  const avoided = task?.avoid?.hosts.filter(isSelectorWord) ?? [];
  const terms = [
    job.selector?.trim(),
    avoided.length > 0 && `${hostNameLabel} notin (${avoided.join(',')})`,
    barredRoles.length > 0 && `${agentRoleLabel} notin (${barredRoles.join(',')})`,
    job.keepsOffGpus && `!${gpuLabel}`,
  ].filter(Boolean);
  const tags = constraintTagsOf({ ...job, selector: terms.join(',') }, gangNameOf(key));
  if (!job.onePerHost || job.count === 1) return tags;
  const selector = `job=${job.id}`;
  const apart = JSON.stringify([{ selector, topologyKey: hostNameLabel }]);
  return { ...tags, [relationTagNames.labels]: selector, [relationTagNames.antiAffinity]: apart };
}

function allocations(
  job: Job,
  { application: applicationID, asks = [], releases = [] }: JobEffect,
  barredRoles: readonly string[],
): RequestMessage {
  const resourcePerAlloc = toWireResource(job.resources);
  const avoiding = new Map(job.tasks.filter(({ avoid }) => avoid).map((task) => [keyOf(job, task), task]));
  const askOf = (allocationKey: string) => ({
    allocationKey,
    applicationID,
    partitionName,
    resourcePerAlloc,
    priority: job.priority,
    preemptionPolicy: { allowPreemptSelf: true, allowPreemptOther: true },
    allocationTags: tagsOf(job, allocationKey, avoiding.get(allocationKey), barredRoles),
  });
  const allocationsToRelease = releases.map(({ key, confirms = 'STOPPED_BY_RM' as const }) => ({
    allocationKey: key,
    applicationID,
    partitionName,
    terminationType: confirms,
  }));
  return {
    type: 'AllocationRequest',
    body: { rmID, allocations: asks.map(askOf), releases: { allocationsToRelease } },
  };
}
