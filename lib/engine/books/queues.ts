// Everything that follows from the records of partitions, queues and meters.
import type { Meter } from '../accounting/meter.ts';
import { Flag } from '../applications/ask.ts';
import type { Partition } from '../partition.ts';
import type { Queue, QueueSpec } from '../queues/queue.ts';
import { updateSweepable } from '../queues/sweep.ts';
import { relist } from '../scheduling/listing.ts';
import { setMember } from '../structures/collections.ts';
import { findLimits } from './applications.ts';
import type { Sign } from './asks.ts';

export function bookPartition(partition: Partition, sign: Sign): void {
  const { cluster } = partition;
  partition.removed = sign < 0;
  if (sign > 0) {
    cluster.partitions.set(partition.name, partition);
    cluster.entities.set(partition.serial, partition);
  } else {
    cluster.partitions.delete(partition.name);
    cluster.entities.delete(partition.serial);
  }
}

/** The queue must be empty. */
export function bookQueue(queue: Queue, sign: Sign): void {
  const { partition, parent } = queue;
  const { cluster } = partition;
  queue.removed = sign < 0;
  cluster.queueCount += sign;
  if (sign > 0) {
    partition.queues.set(queue.path, queue);
    parent?.children.set(queue.name, queue);
    cluster.entities.set(queue.serial, queue);
  } else {
    partition.queues.delete(queue.path);
    parent?.children.delete(queue.name);
    cluster.entities.delete(queue.serial);
    partition.quotaDeadlines.delete(queue);
    partition.agenda.sleepers.forget(queue);
  }
  updateSweepable(queue);
  if (parent) updateSweepable(parent);
}

export function adoptQueueSpec(queue: Queue, spec: QueueSpec): void {
  const { agenda, unsignalled, preemptionMemo } = queue.partition;
  const before = queue.spec;
  queue.adopt(spec);
  updateSweepable(queue);
  if (JSON.stringify(before.limits) !== JSON.stringify(spec.limits)) rereadLimits(queue);
  for (const application of queue.applications) agenda.applicationChanged(application);
  if (JSON.stringify(before.properties) !== JSON.stringify(spec.properties)) relistPreemptors(queue);
  if (queue.children.size > 0) agenda.sharesChanged();
  agenda.queueChanged(queue);
  agenda.loosen();
  unsignalled.reconsiderAll();
  preemptionMemo.allocationsChanged();
}

function rereadLimits(queue: Queue): void {
  for (const account of [...queue.users.values(), ...queue.groups.values()]) {
    account.readLimit();
    queue.partition.agenda.sleepers.wakeIn(account);
  }
  const below = [queue];
  for (const { applications, children } of below) {
    for (const application of applications) findLimits(application);
    for (const child of children.values()) below.push(child);
  }
}

function relistPreemptors(queue: Queue): void {
  for (const application of queue.applications) {
    for (const ask of application.pendingAsks()) if (ask.has(Flag.allowPreemptOther)) relist(ask);
  }
}

export function adoptPartitionConfig(partition: Partition, config: Partition['config']): void {
  const wasEnabled = partition.config.preemptionEnabled;
  partition.adopt(config);
  if (wasEnabled !== config.preemptionEnabled) for (const queue of partition.queues.values()) relistPreemptors(queue);
}

export function adoptQuotaDeadline(queue: Queue, deadline: number): void {
  queue.quotaDeadline = deadline;
  setMember(queue.partition.quotaDeadlines, queue, deadline !== Infinity);
}

export function bookMeter(meter: Meter, sign: Sign): void {
  const { entities } = meter.partition.cluster;
  meter.removed = sign < 0;
  if (sign > 0) {
    meter.table.set(meter.name, meter);
    entities.set(meter.serial, meter);
  } else {
    meter.table.delete(meter.name);
    entities.delete(meter.serial);
  }
}
