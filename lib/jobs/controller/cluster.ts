import { randomUUID } from 'node:crypto';
import type { RequestMessage, RequestSender } from '../../client/index.ts';
import type { NodeAction } from '../../protocol/values.ts';
import { toWireResource } from '../../protocol/wire.ts';
import type { HostSummary } from '../bodies.ts';
import { gangNameOf, type Job, type JobEffect } from './job.ts';

export const rmID = 'jobs';
export const partitionName = 'default';

type Sender = Pick<RequestSender, 'send'>;
type Machine = Pick<HostSummary, 'name' | 'resources' | 'labels'>;

/** Puts jobs and hosts in the scheduler's terms, and posts them. */
export class Cluster {
  readonly #sender: Sender;
  readonly #config: string | undefined;

  /** Without `config`, a registration takes the one that was deployed. */
  constructor(sender: Sender, config?: string) {
    this.#sender = sender;
    this.#config = config;
  }

  async register(): Promise<void> {
    const body = { rmID, ifAbsent: true, config: this.#config };
    await this.#sender.send({ type: 'RegisterResourceManagerRequest', body });
  }

  async configure(config: string): Promise<string> {
    const id = randomUUID();
    await this.#sender.send({ type: 'UpdateConfigurationRequest', id, body: { rmID, config } });
    return id;
  }

  async resync(): Promise<void> {
    await this.#sender.send({ type: 'ResyncRequest', body: { rmID } });
  }

  async changeNode({ name, resources, labels }: Machine, action: NodeAction, id?: string): Promise<void> {
    const isNew = action === 'CREATE' || action === 'CREATE_DRAIN';
    const attributes = { ...(isNew && labels), 'si/node-partition': partitionName };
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

  /** Ids begin with the application's, by which a refusal finds its job. */
  async carryOut(job: Job, effect: JobEffect, stamp: string): Promise<void> {
    const { application, add, asks, releases, remove } = effect;
    const send = (step: string, request: RequestMessage): Promise<unknown> =>
      this.#sender.send({ ...request, id: `${application}:${stamp}:${step}` });
    if (add) await send('add', addition(job, application));
    if (asks || releases) await send('ask', allocations(job, effect));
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

function allocations(job: Job, { application: applicationID, asks = [], releases = [] }: JobEffect): RequestMessage {
  const resourcePerAlloc = toWireResource(job.resources);
  const askOf = (allocationKey: string) => ({
    allocationKey,
    applicationID,
    partitionName,
    resourcePerAlloc,
    priority: job.priority,
    preemptionPolicy: { allowPreemptSelf: true, allowPreemptOther: true },
    allocationTags: {
      ...(job.selector && { 'fairlead/selector': job.selector }),
      ...(job.gang && { 'fairlead/gang': gangNameOf(allocationKey), 'fairlead/gang-size': String(job.count) }),
    },
  });
  const allocationsToRelease = releases.map(({ key, preempted }) => ({
    allocationKey: key,
    applicationID,
    partitionName,
    terminationType: preempted ? ('PREEMPTED_BY_SCHEDULER' as const) : ('STOPPED_BY_RM' as const),
  }));
  return {
    type: 'AllocationRequest',
    body: { rmID, allocations: asks.map(askOf), releases: { allocationsToRelease } },
  };
}
