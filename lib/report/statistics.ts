import type { UsageSample } from './model.ts';

export interface WaitSummary {
  readonly count: number;
  readonly median: number;
  readonly p90: number;
  readonly p99: number;
  readonly longest: number;
}

/** Nearest-rank percentiles, so that every figure is a wait that happened. Undefined if there are none. */
export function summariseWaits(waitsMs: readonly number[]): WaitSummary | undefined {
  if (waitsMs.length === 0) return undefined;
  const sorted = Float64Array.from(waitsMs).sort();
  const at = (percent: number): number => sorted[Math.ceil((percent * sorted.length) / 100) - 1] ?? 0;
  return { count: sorted.length, median: at(50), p90: at(90), p99: at(99), longest: at(100) };
}

/** How many waits are at most each bound and over the one before. The last bound must be infinite. */
export function countWaits(waitsMs: readonly number[], boundsMs: readonly number[]): number[] {
  const counts = boundsMs.map(() => 0);
  for (const wait of waitsMs) {
    const index = boundsMs.findIndex((bound) => wait <= bound);
    counts[index] = (counts[index] ?? 0) + 1;
  }
  return counts;
}

export interface Span {
  readonly startMs: number;
  readonly endMs: number;
}

/**
 * The highest value in each of `count` equal slices of the span, so that no spike is averaged away.
 * A slice is undefined where there is no value, as before a queue exists or while it has no limit.
 */
export function peaks(
  samples: readonly UsageSample[],
  read: (sample: UsageSample) => number | undefined,
  { startMs, endMs }: Span,
  count: number,
): (number | undefined)[] {
  const slices = new Array<number | undefined>(count).fill(undefined);
  const position = (timeMs: number): number => (endMs > startMs ? ((timeMs - startMs) * count) / (endMs - startMs) : 0);
  samples.forEach((sample, index) => {
    const next = samples[index + 1];
    const value = read(sample);
    if (value === undefined || next?.timeMs === sample.timeMs) return;
    const first = Math.min(count - 1, Math.floor(position(sample.timeMs)));
    const end = next ? Math.min(count, Math.ceil(position(next.timeMs))) : count;
    for (let slice = first; slice < end; slice++) slices[slice] = Math.max(slices[slice] ?? 0, value);
  });
  return slices;
}
