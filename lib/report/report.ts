import { html, raw } from 'hono/html';
import { groupBy } from '../group-by.ts';
import { compareNames, formatDuration, formatNumber } from './format.ts';
import type { Markup } from './markup.ts';
import type { ReportRun } from './model.ts';
import { summariseWaits } from './statistics.ts';
import { style } from './style.ts';
import { usageSection } from './usage.ts';
import { waitsSection } from './waits.ts';

/** A run with one partition's queues: resources of different partitions do not add up. */
function byPartition(run: ReportRun): ReportRun[] {
  const partitions = groupBy(run.queues, (queue) => queue.partition);
  if (partitions.size <= 1) return [run];
  return [...partitions].map(([partition, queues]) => ({
    ...run,
    name: `${run.name}, partition ${partition}`,
    queues,
  }));
}

function section(run: ReportRun, index: number): Markup {
  const queues = run.queues.toSorted((a, b) => compareNames(a.path, b.path));
  const waits = summariseWaits(queues.flatMap((queue) => queue.waitsMs));
  const headlines = {
    'Simulated time': formatDuration(run.endMs - run.startMs),
    'Asks placed': formatNumber(waits?.count ?? 0),
    'Still waiting': formatNumber(queues.reduce((sum, queue) => sum + queue.unplacedWaitsMs.length, 0)),
    'Median wait': waits ? formatDuration(waits.median) : '–',
    '90% placed within': waits ? formatDuration(waits.p90) : '–',
    'Longest wait': waits ? formatDuration(waits.longest) : '–',
  };
  return html`<section id="run-${index}"><h2>${run.name}</h2>
<dl>${Object.entries(headlines).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
${waitsSection(queues)}${usageSection(queues, run)}</section>`;
}

/** One HTML page that needs no script and no other file. Its size follows the queues, not the asks. */
export function renderReport(runs: readonly ReportRun[]): string {
  const parts = runs.flatMap(byPartition);
  const links = parts.map((run, index) => html`<li><a href="#run-${index}">${run.name}</a></li>`);
  return String(html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Fairlead simulation</title><style>${raw(style)}</style></head>
<body><header><h1>Fairlead simulation</h1><p>How long asks waited and what each queue used, on the virtual clock.</p>
${parts.length > 1 && html`<nav><ul>${links}</ul></nav>`}</header>
<main>${parts.length > 0 ? parts.map(section) : html`<h2>No resource manager registered</h2>`}</main></body></html>
`);
}
