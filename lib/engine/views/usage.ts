import { compareText } from '../../collections.ts';
import type { Accounting, QueueUsage } from '../../protocol/events.ts';
import type { Amounts } from '../../protocol/values.ts';
import type { Meter } from '../model/meter.ts';
import type { MeterTable } from '../model/meter-table.ts';
import type { Partition } from '../model/partition.ts';
import { accruedBy } from '../totals/meters.ts';

function resourceSeconds(meter: Meter | undefined, now: number): Amounts {
  return meter?.partition.cluster.types.amounts(accruedBy(meter, now).map((milliseconds) => milliseconds / 1000)) ?? {};
}

export type AccountNames = Readonly<Record<keyof Accounting, readonly string[]>>;

export function accountingOf(partition: Partition, now: number, only?: AccountNames): Accounting {
  const report = (names: Iterable<string>, meters: MeterTable): Accounting['queues'] =>
    Object.fromEntries(
      [...new Set(names)]
        .sort(compareText)
        .map((name) => [name, { resourceSeconds: resourceSeconds(meters.get(name), now) }]),
    );
  const { queueMeters, userMeters } = partition;
  return {
    queues: report(only?.queues ?? queueMeters.names(), queueMeters),
    users: report(only?.users ?? userMeters.names(), userMeters),
  };
}

export function queueUsageOf(partition: Partition, now: number): QueueUsage[] {
  const { types } = partition.cluster;
  return [...partition.queues.values()]
    .sort((a, b) => compareText(a.path, b.path))
    .map(({ path, allocated, pending, max, guaranteed }) => ({
      queue: path,
      allocated: types.exactAmounts(allocated),
      pending: types.exactAmounts(pending),
      max: max && types.exactAmounts(max.total, max.types),
      guaranteed: guaranteed && types.exactAmounts(guaranteed.total, guaranteed.types),
      resourceSeconds: resourceSeconds(partition.queueMeters.get(path), now),
    }));
}
