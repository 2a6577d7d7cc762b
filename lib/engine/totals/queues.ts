// The totals that follow from the records of partitions, queues, meters and rules.

import { extraSettings } from '../../config/extra.ts';
import type { PartitionConfig } from '../../config/model.ts';
import type { Application } from '../model/application.ts';
import type { Cluster, Setup } from '../model/cluster.ts';
import type { Entity } from '../model/journal.ts';
import type { Sign } from '../model/listener.ts';
import type { Meter } from '../model/meter.ts';
import type { Partition, RuleRecord } from '../model/partition.ts';
import type { Queue, QueueSpec } from '../model/queue.ts';
import { isSameJson, setEntry, setMember } from '../structures/collections.ts';
import { withEntry } from '../structures/mostly-empty.ts';
import { countMemory } from './memory.ts';

/** Makes the entity known to the records that refer to it, or unknown. Returns it if it is now known. */
export function countEntity<T extends Entity>({ cluster }: Partition, entity: T, sign: Sign): T | undefined {
  const known = sign > 0 ? entity : undefined;
  entity.removed = sign < 0;
  countMemory(cluster, entity, sign);
  setEntry(cluster.entities, entity.serial, known);
  return known;
}

export function adoptSetup(cluster: Cluster, setup: Setup | undefined): void {
  cluster.setup = setup;
  cluster.reporter.track(setup ? extraSettings(setup.extraConfig) : { trackEvents: false });
}

export function countPartition(partition: Partition, sign: Sign): void {
  setEntry(partition.cluster.partitions, partition.name, countEntity(partition, partition, sign));
}

export function adoptPartitionConfig(partition: Partition, config: PartitionConfig): void {
  const before = partition.config;
  partition.config = config;
  partition.listener.configChanged(before);
}

/** The queue must be empty. */
export function countQueue(queue: Queue, sign: Sign): void {
  const { partition, parent } = queue;
  const counted = countEntity(partition, queue, sign);
  partition.cluster.queueCount += sign;
  setEntry(partition.queues, queue.path, counted);
  partition.queueMeters.relist(queue.path);
  if (parent) parent.children = withEntry(parent.children, queue.name, counted);
  if (sign < 0) {
    partition.quotaDeadlines.delete(queue);
    partition.listener.queueRemoved(queue);
  }
  updateSweepable(queue);
  if (parent) updateSweepable(parent);
}

export function updateSweepable(queue: Queue): void {
  const { spec, children, applications, partition } = queue;
  const isEmpty = children.size === 0 && applications.size === 0;
  setMember(partition.cluster.sweepable, queue, !queue.removed && isEmpty && (spec.isDraining || !spec.isManaged));
}

export function adoptQueueSpec(queue: Queue, spec: QueueSpec): void {
  const before = queue.spec;
  queue.adopt(spec);
  updateSweepable(queue);
  queue.partition.claims.keptQuota.quotaChanged(queue);
  if (!isSameJson(before.limits, spec.limits)) rereadLimits(queue);
  queue.partition.listener.queueChanged(queue, before);
}

function rereadLimits(queue: Queue): void {
  for (const account of [...queue.users.values(), ...queue.groups.values()]) {
    account.readLimit();
    queue.partition.claims.keptQuota.quotaChanged(account);
  }
  const below = [queue];
  for (const { applications, children } of below) {
    for (const application of applications) findLimits(application);
    for (const child of children.values()) below.push(child);
  }
}

export function findLimits(application: Application): void {
  application.limited = application.accounts.filter((account) => account.limit !== undefined);
}

export function adoptQuotaDeadline(queue: Queue, deadline: number): void {
  queue.quotaDeadline = deadline;
  setMember(queue.partition.quotaDeadlines, queue, deadline !== Infinity);
}

export function countMeter(meter: Meter, sign: Sign): void {
  const { partition, kind, name } = meter;
  const table = kind === 'queue' ? partition.queueMeters : partition.userMeters;
  // What is replaced or dropped must be among the entities, for its charge to be taken back.
  table.unpack(name);
  table.set(name, countEntity(partition, meter, sign));
}

export function countRuleRecord(record: RuleRecord, sign: Sign): void {
  setEntry(record.partition.ruleRecords, record.key, countEntity(record.partition, record, sign));
  if (sign < 0) record.partition.listener.ruleRecordReplaced();
}
