import type { ChangeDetail, ChangeType } from '../../protocol/events.ts';
import type { WireAllocation, WireRelease } from '../../protocol/replies.ts';
import type { TerminationType, WireResource } from '../../protocol/values.ts';
import { toWireResource } from '../../protocol/wire.ts';
import type { Application } from '../model/application.ts';
import { type Ask, Flag } from '../model/ask.ts';
import type { Node } from '../model/node.ts';
import type { Queue } from '../model/queue.ts';
import type { EventFields } from '../model/reporter.ts';
import type { Bound } from '../resources/bound.ts';

export function reportApplication(
  { partition, id }: Pick<Application, 'partition' | 'id'>,
  fields: Omit<EventFields, 'object'>,
): void {
  const { reporter } = partition.cluster;
  if (reporter.wants.APP) reporter.event(partition, 'APP', { object: id, ...fields });
}

export function reportAsk(ask: Ask, change: ChangeType, detail: ChangeDetail): void {
  if (!ask.application.partition.cluster.reporter.wants.APP) return;
  reportApplication(ask.application, {
    change,
    detail,
    reference: ask.key,
    resource: ask.shape.wire,
    tags: ask.details.tags,
  });
}

export function reportOnNode(ask: Ask, node: Node, change: ChangeType, detail: ChangeDetail): void {
  const { reporter } = node.partition.cluster;
  if (!reporter.wants.NODE) return;
  reporter.event(node.partition, 'NODE', {
    object: node.id,
    change,
    detail,
    reference: ask.key,
    resource: ask.shape.wire,
    tags: ask.details.tags,
  });
}

/** The message is built only if these records are wanted. */
export function reportRequest(ask: Ask, message: () => string, resource?: WireResource): void {
  const { partition, id } = ask.application;
  const { reporter } = partition.cluster;
  if (!reporter.wants.REQUEST) return;
  const fields = { object: ask.key, reference: id, resource: resource ?? ask.shape.wire, message: message() };
  reporter.event(partition, 'REQUEST', { ...fields, tags: ask.details.tags });
}

const PREEMPTION_FLAGS = Flag.allowPreemptSelf | Flag.allowPreemptOther;
const POLICIES: Readonly<Record<number, WireAllocation['preemptionPolicy']>> = {
  [Flag.allowPreemptSelf]: { allowPreemptSelf: true },
  [Flag.allowPreemptOther]: { allowPreemptOther: true },
  [PREEMPTION_FLAGS]: { allowPreemptSelf: true, allowPreemptOther: true },
};

export function wireAllocation(ask: Ask): WireAllocation {
  const common = {
    allocationKey: ask.key || undefined,
    applicationID: ask.application.id || undefined,
    nodeID: (ask.status === 'placed' && ask.node?.id) || undefined,
    resourcePerAlloc: ask.shape.wire,
  };
  if (ask.details.taskGroup === undefined && !ask.has(Flag.originator | PREEMPTION_FLAGS)) return common;
  return {
    ...common,
    taskGroupName: ask.details.taskGroup,
    placeholder: ask.has(Flag.placeholder) || undefined,
    originator: ask.has(Flag.originator) || undefined,
    preemptionPolicy: POLICIES[ask.flags & PREEMPTION_FLAGS],
  };
}

export function wireRelease(ask: Ask, terminationType: TerminationType, message: string): WireRelease {
  const { id, partition } = ask.application;
  return {
    allocationKey: ask.key || undefined,
    applicationID: id || undefined,
    partitionName: partition.fullName,
    terminationType,
    message,
  };
}

export function announceRelease(ask: Ask, type: TerminationType, message: string): void {
  ask.application.partition.cluster.reporter.list('AllocationResponse', 'released', wireRelease(ask, type, message));
}

export function reportQueue(queue: Queue, fields: Omit<EventFields, 'object'>): void {
  queue.partition.cluster.reporter.event(queue.partition, 'QUEUE', { object: queue.path, ...fields });
}

export function wireBound(queue: Queue, bound: Bound | undefined): WireResource | undefined {
  return bound && toWireResource(queue.partition.cluster.types.exactAmounts(bound.total, bound.types));
}

export function reportMax(queue: Queue): void {
  const { partition, path, max } = queue;
  const { reporter } = partition.cluster;
  if (!reporter.wants.QUEUE) return;
  reporter.event(partition, 'QUEUE', {
    object: path,
    change: 'SET',
    detail: 'QUEUE_MAX',
    resource: wireBound(queue, max),
  });
}
