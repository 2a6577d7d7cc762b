// The scheduler keeps no history of usage by queue, so the page collects its own while it is open.

import type { QueueBody } from '../../../api/bodies.ts';
import type { ExactAmounts } from '../../../protocol/values.ts';
import { amountOf } from '../../../report/format.ts';
import { childrenOf, lastPart, type QueueRow } from './queue-tree.ts';

export const historyBounds = { samplesMax: 600, queuesMax: 500, bandsMax: 6 } as const;

export interface Sample {
  readonly timeMs: number;
  readonly used: ReadonlyMap<string, ExactAmounts | undefined>;
}

/** A full history loses every other sample, so it always reaches back to when the page was opened. */
export function withSample(history: readonly Sample[], rows: readonly QueueRow[], timeMs: number): Sample[] {
  const kept = history.length < historyBounds.samplesMax ? history : history.filter((_, index) => index % 2 === 0);
  const nearestRoot = rows.toSorted((a, b) => a.depth - b.depth).slice(0, historyBounds.queuesMax);
  const used = new Map(nearestRoot.map(({ queue }) => [queue.queuename, queue.allocatedResource]));
  return [...kept.filter((sample) => sample.timeMs < timeMs), { timeMs, used }];
}

export interface Band {
  readonly name: string;
  readonly values: readonly number[];
}

/** Bands that add up to the queue's usage: its busiest children, and one for the rest. */
export function bandsOf(history: readonly Sample[], queue: QueueBody, type: string): Band[] {
  const bandFor = (path: string): Band => ({
    name: lastPart(path),
    values: history.map((sample) => amountOf(sample.used.get(path), type) ?? 0),
  });
  const total = bandFor(queue.queuename);
  const sum = (band: Band): number => band.values.reduce((a, b) => a + b, 0);
  const children = childrenOf(queue)
    .filter((child) => history.at(-1)?.used.has(child.queuename))
    .map((child) => bandFor(child.queuename));
  if (children.length === 0) return [total];
  const busiest = new Set(children.toSorted((a, b) => sum(b) - sum(a)).slice(0, historyBounds.bandsMax));
  const bands = children.filter((band) => busiest.has(band));
  const rest = total.values.map((value, at) => bands.reduce((left, band) => left - (band.values[at] ?? 0), value));
  return rest.some((value) => value > 0) ? [...bands, { name: 'other queues', values: rest }] : bands;
}
