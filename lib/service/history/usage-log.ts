import { limits } from '../../protocol/limits.ts';
import type { UsageRow } from './note.ts';
import { usageResolution } from './resolution.ts';
import { type SavedSeries, UsageSeries } from './usage-series.ts';

export type SavedUsage = readonly [partition: string, queue: string, series: SavedSeries];

/** At this scale a period is longer than all that is kept. */
const scaleMax = 2 ** 20;

/** The totals of every queue over time. */
export class UsageLog {
  readonly #partitions = new Map<string, Map<string, UsageSeries>>();
  #size = 0;
  /** The number of queues that hold and want nothing now. */
  #emptyCount = 0;

  /** The number of points. */
  get size(): number {
    return this.#size;
  }

  get isOverfull(): boolean {
    return this.#size > 1.25 * limits.historyUsagePoints || this.#emptyCount > 1.25 * limits.historyEmptyQueues;
  }

  of(partition: string): ReadonlyMap<string, UsageSeries> {
    return this.#partitions.get(partition) ?? new Map();
  }

  add(time: number, [partition, queue, allocated, pending]: UsageRow): void {
    const series = this.#partitions.get(partition)?.get(queue) ?? this.#put(partition, queue, new UsageSeries());
    this.#count(series, -1);
    series.add(time, allocated, pending);
    this.#count(series, 1);
  }

  /** Merges what has aged. If too many points are left, every queue gets a coarser resolution. */
  compact(now: number, oldest: number): void {
    this.#dropEmptyQueues(oldest);
    for (let scale = 1; scale === 1 || (this.#size > limits.historyUsagePoints && scale <= scaleMax); scale *= 2) {
      [this.#size, this.#emptyCount] = [0, 0];
      for (const { series } of this.#all()) {
        series.coarsen(now, oldest, (ageMs) => scale * usageResolution(ageMs));
        this.#count(series, 1);
      }
    }
  }

  save(): SavedUsage[] {
    return this.#all().map(({ partition, queue, series }) => [partition, queue, series.save()]);
  }

  load([partition, queue, saved]: SavedUsage): void {
    this.#count(this.#put(partition, queue, new UsageSeries(saved)), 1);
  }

  #count(series: UsageSeries, sign: 1 | -1): void {
    this.#size += sign * series.size;
    if (series.size > 0 && series.emptySince !== undefined) this.#emptyCount += sign;
  }

  /** Dynamic queues come and go without limit, so only those that emptied last are kept. */
  #dropEmptyQueues(oldest: number): void {
    const empty = this.#all()
      .flatMap((each) => (each.series.emptySince === undefined ? [] : [{ each, since: each.series.emptySince }]))
      .sort((a, b) => b.since - a.since);
    for (const [index, { each, since }] of empty.entries()) {
      if (since >= oldest && index < limits.historyEmptyQueues) continue;
      const { partition, queue } = each;
      const queues = this.#partitions.get(partition);
      queues?.delete(queue);
      if (queues?.size === 0) this.#partitions.delete(partition);
    }
  }

  #all(): { partition: string; queue: string; series: UsageSeries }[] {
    return [...this.#partitions].flatMap(([partition, queues]) =>
      [...queues].map(([queue, series]) => ({ partition, queue, series })),
    );
  }

  #put(partition: string, queue: string, series: UsageSeries): UsageSeries {
    const queues = this.#partitions.get(partition) ?? new Map<string, UsageSeries>();
    this.#partitions.set(partition, queues.set(queue, series));
    return series;
  }
}
