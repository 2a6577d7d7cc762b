import type { UsagePoint } from '../../protocol/history.ts';
import { limits } from '../../protocol/limits.ts';
import type { Amounts } from '../../protocol/values.ts';
import { periodStart, type Resolution, usageResolution } from './resolution.ts';

/** A time, and then the allocated and the pending amount of each type in turn. It holds until the next step. */
type Step = readonly [time: number, ...amounts: number[]];

export interface SavedSeries {
  readonly types: string[];
  readonly steps: Step[];
}

/** A mean of GPUs needs its decimals. One of bytes does not. */
const rounded = (mean: number): number => (mean < 1000 ? Math.round(mean * 1000) / 1000 : Math.round(mean));

/** One step at `from` that has the same area as `steps` have between `from` and `to`. */
function meanOf(steps: readonly Step[], from: number, to: number): Step {
  const sums: number[] = [];
  for (const [index, step] of steps.entries()) {
    const time = step[0];
    const weight = (Math.min(steps[index + 1]?.[0] ?? to, to) - Math.max(time, from)) / (to - from);
    for (let at = 1; at < step.length; at++) sums[at - 1] = (sums[at - 1] ?? 0) + (step[at] as number) * weight;
  }
  return [from, ...sums.map(rounded)];
}

/** Merges the steps that begin in one period and last less than a period. The others stay exact. */
function merged(steps: readonly Step[], now: number, resolution: Resolution): Step[] {
  const kept: Step[] = [];
  let brief: Step[] = [];
  for (const [index, step] of steps.entries()) {
    const [time] = step;
    const periodMs = resolution(now - time);
    const isBrief = (steps[index + 1]?.[0] ?? Infinity) - time < periodMs;
    const [first] = brief;
    if (first && (!isBrief || first[0] < periodStart(time, periodMs))) {
      kept.push(brief.length === 1 ? first : meanOf(brief, first[0], time));
      brief = [];
    }
    (isBrief ? brief : kept).push(step);
  }
  return kept;
}

/** One queue's totals over time. */
export class UsageSeries {
  #types: string[];
  #steps: Step[];

  constructor({ types, steps }: SavedSeries = { types: [], steps: [] }) {
    this.#types = types;
    this.#steps = steps;
  }

  get size(): number {
    return this.#steps.length;
  }

  /** Since when the queue has held and wanted nothing, if that is so now. */
  get emptySince(): number | undefined {
    const last = this.#steps.at(-1) ?? [0];
    return last.some((amount, at) => at > 0 && amount) ? undefined : last[0];
  }

  add(time: number, allocated: Amounts, pending: Amounts): void {
    const step: [number, ...number[]] = [time];
    this.#write(step, allocated, 1);
    this.#write(step, pending, 2);
    if (this.#steps.at(-1)?.[0] === time) this.#steps.pop();
    this.#steps.push([...step]);
    if (this.#steps.length >= 3) this.#steps.push(...merged(this.#steps.splice(-3), time, usageResolution));
    if (this.#types.length > 2 * limits.resourceTypesPerCluster) this.#keepLatestTypes();
  }

  coarsen(now: number, oldest: number, resolution: Resolution): void {
    // An array that has grown has room to spare, and most series are short.
    this.#steps = merged(this.#steps.slice(Math.max(0, this.#indexAt(oldest))), now, resolution).slice();
  }

  /** The first point is at `from`. */
  points(from: number): UsagePoint[] {
    return this.#stepsFrom(from).map((step) => this.#pointOf(step));
  }

  /** The mean of each period from `from` to `to`. */
  means(from: number, to: number, periodMs: number): UsagePoint[] {
    const steps = this.#stepsFrom(from);
    const points: UsagePoint[] = [];
    for (let start = from, first = 0; start < to; start = periodStart(start, periodMs) + periodMs) {
      const end = Math.min(to, periodStart(start, periodMs) + periodMs);
      while ((steps[first + 1]?.[0] ?? Infinity) <= start) first++;
      let last = first;
      while ((steps[last + 1]?.[0] ?? Infinity) < end) last++;
      points.push(this.#pointOf(meanOf(steps.slice(first, last + 1), start, end)));
    }
    return points;
  }

  save(): SavedSeries {
    return { types: this.#types, steps: this.#steps };
  }

  /** Asks can name new types for ever, and each would widen every later step. Those last used longest ago go. */
  #keepLatestTypes(): void {
    const kept = this.#types
      .map((type, index) => {
        const at = 1 + 2 * index;
        return { type, at, lastUse: this.#steps.findLastIndex((step) => step[at] || step[at + 1]) };
      })
      .sort((a, b) => b.lastUse - a.lastUse)
      .slice(0, limits.resourceTypesPerCluster);
    this.#types = kept.map(({ type }) => type);
    this.#steps = this.#steps.map((step) => [step[0], ...kept.flatMap(({ at }) => [step[at] ?? 0, step[at + 1] ?? 0])]);
  }

  #indexAt(time: number): number {
    return this.#steps.findLastIndex((step) => step[0] <= time);
  }

  #stepsFrom(from: number): Step[] {
    const index = this.#indexAt(from);
    const [, ...amounts] = this.#steps[index] ?? [from];
    return [[from, ...amounts], ...this.#steps.slice(index + 1)];
  }

  #pointOf([time, ...amounts]: Step): UsagePoint {
    const totals = (offset: number): Amounts =>
      Object.fromEntries(
        this.#types.map((type, index) => [type, amounts[2 * index + offset]]).filter(([, amount]) => amount),
      );
    return { time, allocated: totals(0), pending: totals(1) };
  }

  #write(step: number[], totals: Amounts, offset: number): void {
    for (const type of Object.keys(totals)) {
      if (!this.#types.includes(type)) this.#types = this.#types.concat(type);
      const at = 2 * this.#types.indexOf(type) + offset;
      while (step.length < at) step.push(0);
      step[at] = totals[type] as number;
    }
  }
}
