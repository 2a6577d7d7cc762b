import { html } from 'hono/html';
import { formatDuration, formatNumber } from './format.ts';
import type { Markup } from './markup.ts';
import type { ReportQueue } from './model.ts';
import { countWaits, summariseWaits, type WaitSummary } from './statistics.ts';

const boundsMs = [0, 1, 10, 60, 300, 900, 3600, 4 * 3600, 86_400, Infinity].map((seconds) => seconds * 1000);

function boundLabel(boundMs: number): string {
  if (boundMs === 0) return 'no wait';
  return boundMs === Infinity ? 'longer' : `≤ ${formatDuration(boundMs)}`;
}

function histogram(waitsMs: readonly number[], unplaced: number): Markup {
  const counts = countWaits(waitsMs, boundsMs);
  const tallest = Math.max(unplaced, ...counts);
  const column = (label: string, count: number, kind: string): Markup =>
    html`<li><b>${formatNumber(count)}</b><i class="${kind}" style="height:${Math.ceil((count / tallest) * 110)}px"></i><span>${label}</span></li>`;
  return html`<ol class="histogram" aria-label="Asks by waiting time">
${boundsMs.map((bound, index) => column(boundLabel(bound), counts[index] ?? 0, 'used'))}${column('still waiting', unplaced, 'waiting')}</ol>`;
}

function spread({ median, p90, longest }: WaitSummary, longestOfAll: number): Markup {
  const x = (ms: number): string => `${(2 + (96 * ms) / (longestOfAll || 1)).toFixed(1)}%`;
  return html`<svg height="12" aria-hidden="true"><line class="whisker" x1="2%" x2="${x(longest)}" y1="6" y2="6"/><line class="box" x1="2%" x2="${x(p90)}" y1="6" y2="6"/><circle cx="${x(median)}" cy="6" r="4"/></svg>`;
}

/** The spread of all waits, then a row for each queue that had asks, worst first. */
export function waitsSection(queues: readonly ReportQueue[]): Markup {
  const rows = queues
    .map(({ path, waitsMs, unplacedWaitsMs }) => ({
      path,
      placed: summariseWaits(waitsMs),
      unplaced: summariseWaits(unplacedWaitsMs),
    }))
    .filter((row) => row.placed ?? row.unplaced);
  if (rows.length === 0) return html`<h3>Waiting times</h3><p class="empty">No ask was made.</p>`;
  const worst = (row: (typeof rows)[number]): number => Math.max(row.placed?.p90 ?? 0, row.unplaced?.longest ?? 0);
  rows.sort((a, b) => worst(b) - worst(a));
  const longestOfAll = rows.reduce((longest, row) => Math.max(longest, row.placed?.longest ?? 0), 0);
  const unplacedCount = rows.reduce((sum, row) => sum + (row.unplaced?.count ?? 0), 0);
  const allWaits = queues.flatMap((queue) => queue.waitsMs);
  const cell = (ms: number | undefined): Markup => html`<td>${ms === undefined ? '–' : formatDuration(ms)}</td>`;
  const lines = rows.map(
    ({ path, placed, unplaced }) => html`<tr><th scope="row">${path}</th><td>${formatNumber(placed?.count ?? 0)}</td>
${[placed?.median, placed?.p90, placed?.p99, placed?.longest].map(cell)}<td class="spread">${placed && spread(placed, longestOfAll)}</td>
<td>${unplaced ? `${formatNumber(unplaced.count)}, for up to ${formatDuration(unplaced.longest)}` : '–'}</td></tr>`,
  );
  return html`<h3>Waiting times</h3>${histogram(allWaits, unplacedCount)}
<div class="table" tabindex="0" role="region" aria-label="Waiting times by queue"><table>
<thead><tr><th>Queue</th><th>Placed</th><th>Median</th><th>90%</th><th>99%</th><th>Longest</th><th class="spread">Median, 90%, longest</th><th>Still waiting</th></tr></thead>
<tbody>${lines}</tbody></table></div>`;
}
