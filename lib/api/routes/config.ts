import type {
  Acl,
  LimitConfig,
  NameFilter,
  PartitionConfig,
  QueueConfig,
  QueueTemplate,
  Quota,
  RuleConfig,
} from '../../config/model.ts';
import { describeProblems, readConfiguration } from '../../config/read-configuration.ts';
import { formatQuantity } from '../../protocol/quantity.ts';
import type { StringMap } from '../../protocol/values.ts';
import { TextAnswer } from '../answer.ts';
import { sparse } from '../fields.ts';
import type { Call } from '../lookup.ts';

export function getConfig(call: Call): object {
  if (call.request.header('accept')?.includes('application/json')) return configBody(call);
  return new TextAnswer(call.engine.cluster.setup?.configuration.text ?? '', 'application/x-yaml; charset=UTF-8');
}

export function validateConfig(text: string): { allowed: boolean; reason?: string } {
  const read = readConfiguration(text);
  return read.ok ? { allowed: true } : { allowed: false, reason: describeProblems(read.errors) };
}

export function configBody({ engine }: Call): object {
  const { configuration, extraConfig } = engine.cluster.setup ?? {};
  return sparse({
    Partitions: configuration?.partitions.map(partitionBody),
    Checksum: configuration?.checksum,
    Extra: extraConfig,
  });
}

/** In the units of `queues.yaml`. */
export function quotaTexts(quota: Quota = {}): StringMap {
  return Object.fromEntries(
    Object.entries(quota).map(([type, amount]) => [type, formatQuantity(type, BigInt(amount))]),
  );
}

export function aclText(acl: Acl | undefined): string {
  if (!acl) return '';
  return acl.everyone ? '*' : `${acl.users.join(',')} ${acl.groups.join(',')}`.trimEnd();
}

export function ruleBody({ name, create, value, parent, filter }: RuleConfig): object {
  const listOf = ({ names, pattern }: NameFilter): readonly string[] => (pattern ? [pattern] : names);
  return sparse({
    Name: name,
    Create: create,
    Value: value,
    Parent: parent && ruleBody(parent),
    Filter: filter && sparse({ Type: filter.type, Users: listOf(filter.users), Groups: listOf(filter.groups) }),
  });
}

function templateBody({ max, guaranteed, maxApplications, properties }: QueueTemplate): object {
  return sparse({
    Resources: sparse({ Guaranteed: quotaTexts(guaranteed), Max: quotaTexts(max) }),
    MaxApplications: maxApplications,
    Properties: properties,
  });
}

function partitionBody(partition: PartitionConfig): object {
  return {
    Name: partition.name,
    Queues: [queueBody(partition.root)],
    PlacementRules: partition.placementRules.map(ruleBody),
    Preemption: { Enabled: partition.preemptionEnabled, QuotaPreemptionEnabled: partition.quotaPreemptionEnabled },
    NodeSortPolicy: { Type: partition.nodeSortPolicy, ResourceWeights: partition.resourceWeights },
  };
}

function queueBody(queue: QueueConfig): object {
  return sparse({
    Name: queue.name,
    Parent: queue.isParent,
    ...templateBody(queue),
    AdminACL: aclText(queue.adminAcl),
    SubmitACL: aclText(queue.submitAcl),
    ChildTemplate: queue.childTemplate && templateBody(queue.childTemplate),
    Queues: queue.children.map(queueBody),
    Limits: queue.limits.map(limitBody),
  });
}

function limitBody({ description, users, groups, maxResources, maxApplications }: LimitConfig): object {
  return sparse({
    Limit: description,
    Users: users,
    Groups: groups,
    MaxResources: quotaTexts(maxResources),
    MaxApplications: maxApplications,
  });
}
