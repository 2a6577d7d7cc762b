import { compareText } from '../../collections.ts';
import type { QueueTemplate, Quota } from '../../config/model.ts';
import { type Bound, type Queue, type ResourceTypes, SharesView } from '../../engine/state.ts';
import type { ExactAmounts } from '../../protocol/values.ts';
import { stringifyExact } from '../../protocol/wire.ts';
import { TextAnswer } from '../answer.ts';
import type { QueueBody, TemplateBody } from '../bodies.ts';
import { formatDuration, percentages, sparse } from '../fields.ts';
import { type Call, findPartition, findQueue } from '../lookup.ts';
import { readFlag } from '../query.ts';

const USER_SHARES_SHOWN = 100;

export function getQueueTree(call: Call): TextAnswer {
  const { root, name } = findPartition(call);
  const shares = new SharesView(root.partition, call.nowMs);
  return new TextAnswer(subtreeText(root, shares, { ...queueBody(root, shares), partition: name }));
}

export function getQueue(call: Call): QueueBody | TextAnswer {
  const queue = findQueue(call);
  const shares = new SharesView(queue.partition, call.nowMs);
  return readFlag(call.request, 'subtree') ? new TextAnswer(subtreeText(queue, shares)) : queueBody(queue, shares);
}

export function treeOf(root: Queue, nowMs: number): QueueBody {
  const shares = new SharesView(root.partition, nowMs);
  const subtreeOf = (queue: Queue): QueueBody => ({
    ...queueBody(queue, shares),
    ...sparse({ children: childrenOf(queue).map(subtreeOf) }),
  });
  return { ...subtreeOf(root), partition: root.partition.name };
}

/** One queue at a time, because the bodies of a large tree take several times the memory of their text. */
function subtreeText(queue: Queue, shares: SharesView, body = queueBody(queue, shares)): string {
  const text = stringifyExact(body);
  if (queue.children.size === 0) return text;
  const children = childrenOf(queue).map((child) => subtreeText(child, shares));
  return `${text.slice(0, -1)},"children":[${children.join(',')}]}`;
}

function childrenOf(queue: Queue): Queue[] {
  return [...queue.children.values()].sort((a, b) => compareText(a.name, b.name));
}

export function boundAmounts(bound: Bound | undefined, types: ResourceTypes): ExactAmounts {
  return bound ? types.exactAmounts(bound.total, bound.types) : {};
}

function queueBody(queue: Queue, shares: SharesView): QueueBody {
  const { spec, settings } = queue;
  const { types } = queue.partition.cluster;
  const maxResource = boundAmounts(queue.max, types);
  const allocatedResource = types.exactAmounts(queue.allocated);
  return {
    queuename: queue.path,
    partition: '',
    isLeaf: spec.isLeaf,
    isManaged: spec.isManaged,
    currentPriority: queue.priority,
    isPriorityFence: settings.priorityFence,
    prioritySorting: settings.sortByPriority,
    preemptionEnabled: settings.preemptionPolicy !== 'disabled',
    isPreemptionFence: settings.preemptionPolicy === 'fence',
    ...shares.ofQueue(queue),
    ...sparse({
      status: spec.isDraining ? 'Draining' : 'Active',
      parent: queue.parent?.path,
      maxResource,
      guaranteedResource: boundAmounts(queue.guaranteed, types),
      allocatedResource,
      pendingResource: types.exactAmounts(queue.pending),
      preemptingResource: types.exactAmounts(queue.preempting),
      headroom: exactHeadroom(queue),
      absUsedCapacity: percentages(allocatedResource, maxResource),
      properties: spec.properties,
      template: spec.template && !spec.isLeaf ? templateBody(spec.template) : undefined,
      maxRunningApps: spec.maxApplications,
      runningApps: queue.running,
      allocatingAcceptedApps: [...queue.starting].map(({ id }) => id).sort(),
      priorityOffset: settings.priorityOffset,
      // Only a leaf's policy can be chosen.
      sortingPolicy: spec.isLeaf ? settings.sortPolicy : 'fair',
      preemptionDelay: formatDuration(settings.preemptionDelayMs),
      quotaPreemptionDelay: formatDuration(settings.quotaPreemptionDelayMs),
      userShares: shares.ofUsers(queue).slice(0, USER_SHARES_SHOWN),
      childNames: childrenOf(queue).map(({ path }) => path),
    }),
  };
}

/** The engine's own figure is a double, which is enough to decide with but not to print. */
function exactHeadroom(queue: Queue): ExactAmounts {
  const { names, byName } = queue.partition.cluster.types;
  const room = new Map<number, bigint>();
  for (const { max, allocated } of queue.lineage) {
    for (const type of max?.types ?? []) {
      const left = BigInt(max?.total.exact(type) ?? 0) - BigInt(allocated.exact(type));
      if (left <= (room.get(type) ?? left)) room.set(type, left);
    }
  }
  const bounded = byName.filter((type) => room.has(type));
  return Object.fromEntries(bounded.map((type) => [names[type], compact(room.get(type) ?? 0n)]));
}

function templateBody({ maxApplications, max, guaranteed, properties }: QueueTemplate): TemplateBody {
  return sparse({
    maxApplications,
    maxResource: quotaAmounts(max),
    guaranteedResource: quotaAmounts(guaranteed),
    properties,
  });
}

function quotaAmounts(quota: Quota = {}): ExactAmounts {
  return Object.fromEntries(Object.entries(quota).map(([type, amount]) => [type, compact(BigInt(amount))]));
}

function compact(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}
