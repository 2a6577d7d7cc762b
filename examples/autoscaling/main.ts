// Plays one day three times: with the autoscaler, and on two fixed fleets. Run it with `npm run example:autoscaling`.
import { renderTable } from '../../lib/cli/table.ts';
import { formatDuration } from '../../lib/report/format.ts';
import { summariseWaits } from '../../lib/report/statistics.ts';
import { type Pool, pools } from './autoscaler.ts';
import { type Outcome, play } from './loop.ts';
import { burstyJobs } from './workload.ts';

const hours = 24;
const jobs = burstyJobs(1, hours);

const sizesOf = ({ fleet }: Outcome, pool: Pool): number[] => fleet.map((step) => step.get(pool) ?? 0);
const peakOf = (outcome: Outcome, pool: Pool): number => Math.max(...sizesOf(outcome, pool));
const fleetOf = (size: (pool: Pool) => number): Pool[] => pools.flatMap((pool) => new Array(size(pool)).fill(pool));

function row(name: string, outcome: Outcome): string[] {
  const waits = summariseWaits(outcome.tasks.map((task) => (task.startedAtSeconds - task.job.arrivesAtSeconds) * 1000));
  return [
    name,
    pools.map((pool) => `${peakOf(outcome, pool)} ${pool.name}`).join(' + '),
    ...[waits?.median, waits?.p99, waits?.longest].map((ms = 0) => formatDuration(ms)),
    outcome.nodeHours.toFixed(0),
    outcome.idleNodeHours.toFixed(0),
  ];
}

const scaled = await play(jobs, hours);
const atPeak = await play(
  jobs,
  hours,
  fleetOf((pool) => peakOf(scaled, pool)),
);
const atHalf = await play(
  jobs,
  hours,
  fleetOf((pool) => Math.ceil(peakOf(scaled, pool) / 2)),
);

const gangs = jobs.filter((job) => 'fairlead/gang' in job.tags).length;
console.log(`${jobs.length} jobs (${gangs} of them gangs) with ${scaled.tasks.length} tasks, in ${hours} hours\n`);
console.log(
  renderTable(
    ['Fleet', 'Most nodes', 'Median wait', '99% wait', 'Longest wait', 'Node-hours', 'Idle node-hours'],
    [row('Autoscaled', scaled), row('Fixed at the peak', atPeak), row('Fixed at half of it', atHalf)],
  ),
);
