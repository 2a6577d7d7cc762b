import { compareText, inGroupsOf } from '../../collections.ts';
import type { WaitSummary } from '../../protocol/history.ts';
import { limits } from '../../protocol/limits.ts';
import type { WaitRow } from './note.ts';
import { periodStart, waitResolution } from './resolution.ts';

export type SavedWaits = readonly [time: number, row: WaitRow];

const crowdedScale = 12;
const unmergedMin = 100;

/** By nearest rank, so that each figure is a wait that happened. */
function summarise(counts: ReadonlyMap<number, number>): WaitSummary {
  const sorted = [...counts].sort(([a], [b]) => a - b);
  const count = sorted.reduce((sum, [, some]) => sum + some, 0);
  const at = (percent: number): number => {
    let left = Math.ceil((percent * count) / 100);
    for (const [waitMs, some] of sorted) {
      left -= some;
      if (left <= 0) return waitMs;
    }
    return 0;
  };
  return { count, medianMs: at(50), p90Ms: at(90), longestMs: at(100) };
}

/** The time is that of the latest placement counted. */
interface Cell {
  time: number;
  count: number;
  readonly partition: string;
  readonly queue: string;
  readonly waitMs: number;
}

const compareKinds = (a: Cell, b: Cell): number =>
  compareText(a.queue, b.queue) || a.waitMs - b.waitMs || compareText(a.partition, b.partition);

/**
 * How many asks of each queue were placed in each period, after each length of wait. New counts are appended, and merged
 * by sorting whenever the list has doubled, because a map by period, queue and wait takes three times the memory.
 */
export class WaitLog {
  #cells: Cell[] = [];
  #mergedSize = 0;

  get size(): number {
    return this.#cells.length;
  }

  get isOverfull(): boolean {
    return this.size > 1.25 * limits.historyWaitCounts;
  }

  add(time: number, row: WaitRow): void {
    this.#append(time, row);
    if (this.size >= 2 * this.#mergedSize + unmergedMin) this.#merge(time, 1);
  }

  /** Merges what has aged, in longer periods if need be. If the oldest must then go, it gives the time of the last. */
  compact(now: number, oldest: number): number | undefined {
    this.#cells = this.#cells.filter(({ time }) => time >= oldest);
    for (const scale of [1, crowdedScale]) {
      this.#merge(now, scale);
      if (this.size <= limits.historyWaitCounts) return undefined;
    }
    this.#cells.sort((a, b) => a.time - b.time);
    return this.#cells.splice(0, this.size - limits.historyWaitCounts).at(-1)?.time;
  }

  /** By queue. A parent counts the asks of all the queues below it. */
  summaries(name: string, since: number): Map<string, WaitSummary> {
    const byQueue = new Map<string, Map<number, number>>();
    for (const { time, partition, queue: leaf, waitMs, count } of this.#cells) {
      if (partition !== name || time < since) continue;
      for (let end = leaf.length; end > 0; end = leaf.lastIndexOf('.', end - 1)) {
        const queue = leaf.slice(0, end);
        const counts = byQueue.get(queue) ?? new Map<number, number>();
        byQueue.set(queue, counts.set(waitMs, count + (counts.get(waitMs) ?? 0)));
      }
    }
    return new Map([...byQueue].map(([queue, counts]) => [queue, summarise(counts)]));
  }

  *save(cellsPerPart: number): Generator<SavedWaits[]> {
    for (const cells of inGroupsOf(cellsPerPart, this.#cells)) {
      yield cells.map(({ time, partition, queue, waitMs, count }) => [time, [partition, queue, waitMs, count]]);
    }
  }

  load([time, row]: SavedWaits): void {
    this.#append(time, row);
    this.#mergedSize = this.size;
  }

  #append(time: number, [partition, queue, waitMs, count]: WaitRow): void {
    this.#cells.push({ time, count, partition, queue, waitMs });
  }

  #merge(now: number, scale: number): void {
    const periodOf = ({ time }: Cell): number => periodStart(time, scale * waitResolution(now - time));
    const merged: Cell[] = [];
    for (const cell of this.#cells.sort((a, b) => compareKinds(a, b) || a.time - b.time)) {
      const last = merged.at(-1);
      if (last && compareKinds(last, cell) === 0 && periodOf(last) === periodOf(cell)) {
        last.time = cell.time;
        last.count += cell.count;
      } else {
        merged.push(cell);
      }
    }
    this.#cells = merged;
    this.#mergedSize = merged.length;
  }
}
