import type { Command } from 'commander';
import { openJobs } from '../../jobs/cli/connect.ts';
import { exitAs, waitForEnd } from '../../jobs/cli/follow.ts';
import { addExamples } from '../cluster.ts';
import { addTargetOptions, type TargetOptions } from '../target.ts';

export function define(command: Command): void {
  command.description('Wait for a job to end, and exit with its status.').argument('<id>', 'a job id');
  addExamples(addTargetOptions(command), 'wait j-4k2m9x0q7c1d').action(async (id: string, options: TargetOptions) =>
    exitAs(await waitForEnd(await openJobs(options), id)),
  );
}
