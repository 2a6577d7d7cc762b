import { html } from 'hono/html';
import { counted } from '../counted.ts';
import { amountOf, formatAmount, formatDuration, sortTypes } from './format.ts';
import type { Markup } from './markup.ts';
import type { ReportQueue } from './model.ts';
import { peaks, type Span } from './statistics.ts';

const sliceCount = 150;
const usedHeight = 90;
const waitingHeight = 24;

type Slices = readonly (number | undefined)[];

const highest = (slices: Slices): number => Math.max(0, ...slices.map((value) => value ?? 0));

/** A staircase with a gap wherever a slice is undefined. A run of equal slices costs one step. */
function steps(slices: Slices, top: number, height: number): string {
  let path = '';
  const heights = slices.map((value) =>
    value === undefined || value > top ? undefined : (height - (value / (top || 1)) * (height - 2)).toFixed(1),
  );
  heights.forEach((y, x) => {
    if (y === undefined) return;
    if (heights[x - 1] !== y) path += heights[x - 1] === undefined ? `M${x} ${y}` : `V${y}`;
    if (heights[x + 1] !== y) path += `H${x + 1}`;
  });
  return path;
}

function area(slices: Slices, top: number, height: number): string {
  const filled = slices.map((value) => value ?? 0);
  return `${steps(filled, top, height)}V${height}H0Z`;
}

function chart(queue: ReportQueue, type: string, span: Span): Markup {
  const slices = (field: 'allocated' | 'pending' | 'max' | 'guaranteed'): Slices =>
    peaks(queue.samples, (sample) => amountOf(sample[field], type), span, sliceCount);
  const [used, waiting, max, guaranteed] = [
    slices('allocated'),
    slices('pending'),
    slices('max'),
    slices('guaranteed'),
  ];
  const near = Math.max(highest(used), highest(guaranteed));
  // A max far above anything used would flatten the picture; the caption still gives it.
  const top = near > 0 && highest(max) > near * 5 ? near : Math.max(near, highest(max));
  const figure = (name: string, values: Slices): Markup | false =>
    values.some((value) => value !== undefined) &&
    html`<span>${name} <b>${formatAmount(type, highest(values))}</b></span>`;
  return html`<figure>
<figcaption><h4>${queue.path}</h4><p>${figure('peak', used)} ${figure('guaranteed', guaranteed)} ${figure('max', max)}</p></figcaption>
<svg viewBox="0 0 ${sliceCount} ${usedHeight}" height="${usedHeight}" preserveAspectRatio="none" role="img" aria-label="${type} used by ${queue.path} over time">
<path class="used" d="${area(used, top, usedHeight)}"/>
<path class="max" d="${steps(max, top, usedHeight)}"/>
<path class="guaranteed" d="${steps(guaranteed, top, usedHeight)}"/></svg>
<svg viewBox="0 0 ${sliceCount} ${waitingHeight}" height="${waitingHeight}" preserveAspectRatio="none" role="img" aria-label="${type} waiting in ${queue.path} over time">
<path class="waiting" d="${area(waiting, highest(waiting), waitingHeight)}"/></svg>
<p class="axis"><span>0</span>${highest(waiting) > 0 && figure('waiting, at most', waiting)}<span>${formatDuration(span.endMs - span.startMs)}</span></p>
</figure>`;
}

function typesAskedFor(queue: ReportQueue): Set<string> {
  const types = new Set<string>();
  for (const { allocated, pending } of queue.samples) {
    for (const amounts of [allocated, pending]) {
      for (const [type, value] of Object.entries(amounts)) if (value > 0) types.add(type);
    }
  }
  return types;
}

/** For each resource type, a small chart of every queue that asked for it. */
export function usageSection(queues: readonly ReportQueue[], span: Span): Markup {
  const asked = new Map(queues.map((queue) => [queue, typesAskedFor(queue)]));
  const types = sortTypes([...asked.values()].flatMap((set) => [...set]));
  if (types.length === 0) return html`<h3>Usage</h3><p class="empty">No queue asked for any resource.</p>`;
  const groups = types.map((type, index) => {
    const users = queues.filter((queue) => asked.get(queue)?.has(type));
    return html`<details ${index === 0 && 'open'}><summary>${type} <small>${counted(users.length, 'queue')}</small></summary>
<div class="charts">${users.map((queue) => chart(queue, type, span))}</div></details>`;
  });
  return html`<h3>Usage</h3>
<p class="key"><span><i class="used"></i>used</span><span><i class="waiting"></i>waiting</span><span><i class="guaranteed"></i>guaranteed</span><span><i class="max"></i>max</span>
<span>Each chart has its own scale, and shows the peak of each stretch of time.</span></p>${groups}`;
}
