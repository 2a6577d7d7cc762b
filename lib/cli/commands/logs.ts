import type { Command } from 'commander';
import { openJobs } from '../../jobs/cli/connect.ts';
import { printLog } from '../../jobs/cli/follow.ts';
import { readInteger } from '../../jobs/cli/options.ts';
import { limits } from '../../protocol/limits.ts';
import { addExamples } from '../cluster.ts';
import { addTargetOptions, type TargetOptions } from '../target.ts';

interface LogsOptions extends TargetOptions {
  readonly follow?: boolean;
  readonly task?: string;
}

export function define(command: Command): void {
  command
    .description("Print a job's output so far, each stream on the one it was written to.")
    .argument('<id>', 'a job id')
    .option('-f, --follow', 'go on until the job ends')
    .option('--task <index>', 'only this task of an array or gang');
  addExamples(addTargetOptions(command), 'logs j-4k2m9x0q7c1d', 'logs --follow --task 3 j-4k2m9x0q7c1d').action(run);
}

async function run(id: string, options: LogsOptions): Promise<void> {
  const task = options.task === undefined ? undefined : readInteger('--task', options.task, 0, limits.jobTasks - 1);
  await printLog(await openJobs(options), id, { follow: options.follow === true, task });
}
