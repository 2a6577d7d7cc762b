import type { Command } from 'commander';
import type { JobPage, JobSummary } from '../../jobs/bodies.ts';
import { type JobsConnection, openJobs } from '../../jobs/cli/connect.ts';
import { readInteger } from '../../jobs/cli/options.ts';
import { addExamples } from '../cluster.ts';
import { type Cell, renderTable } from '../table.ts';
import { addTargetOptions, type TargetOptions } from '../target.ts';

interface PsOptions extends TargetOptions {
  readonly json?: boolean;
  readonly limit: string;
}

const titleWidth = 50;

export function define(command: Command): void {
  command
    .description('List your jobs, oldest first: the latest ones, and all that have not ended.')
    .option('--limit <jobs>', 'how many of the latest to list', '200')
    .option('--json', 'print an array for scripts');
  addExamples(addTargetOptions(command), 'ps', 'ps --limit 0', 'ps --stack Fairlead --json').action(run);
}

async function run(options: PsOptions): Promise<void> {
  const limit = readInteger('--limit', options.limit, 0, 1_000_000);
  const connection = await openJobs(options);
  const active = await list(connection, 'active=1&', Number.POSITIVE_INFINITY);
  const byId = new Map([...active, ...(await list(connection, '', limit))].map((job) => [job.id, job]));
  const jobs = [...byId.values()].sort((a, b) => a.submittedAt - b.submittedAt);
  const headings = ['ID', 'STATE', 'EXIT', 'TASKS', 'QUEUE', 'USER', 'SUBMITTED', 'TIME', 'COMMAND'];
  if (options.json) console.log(JSON.stringify(jobs));
  else console.log(jobs.length === 0 ? 'No jobs.' : renderTable(headings, jobs.map(rowOf)));
}

async function list(connection: JobsConnection, filter: string, limit: number): Promise<JobSummary[]> {
  const jobs: JobSummary[] = [];
  for (let after: string | undefined = ''; after !== undefined && jobs.length < limit; ) {
    const size = Math.min(100, limit - jobs.length);
    const page: JobPage = await connection.call(`/jobs?${filter}limit=${size}${after && `&after=${after}`}`);
    jobs.push(...page.jobs);
    after = page.next;
  }
  return jobs;
}

function rowOf(job: JobSummary): Cell[] {
  const {
    id,
    state,
    exitCode = '',
    tasks,
    count,
    queue,
    user,
    submittedAt,
    startedAt,
    endedAt = Date.now(),
    title,
  } = job;
  // The Swedish form is ISO's, in local time.
  const submitted = new Date(submittedAt).toLocaleString('sv-SE');
  const time = startedAt === undefined ? '' : clock(Math.max(0, Math.round((endedAt - startedAt) / 1000)));
  const command = title.length > titleWidth ? `${title.slice(0, titleWidth - 1)}…` : title;
  return [id, state, exitCode, `${tasks.succeeded + tasks.failed}/${count}`, queue, user, submitted, time, command];
}

function clock(seconds: number): string {
  const twoDigits = (value: number): string => String(Math.floor(value) % 60).padStart(2, '0');
  return `${Math.floor(seconds / 3600)}:${twoDigits(seconds / 60)}:${twoDigits(seconds)}`;
}
