import { randomUUID } from 'node:crypto';
import type { Command } from 'commander';
import type { JobSummary } from '../../jobs/bodies.ts';
import { type JobsConnection, jobPath, openJobs, remark } from '../../jobs/cli/connect.ts';
import { exitAs, printLog, waitTeller } from '../../jobs/cli/follow.ts';
import { collect, readAmount, readInteger, readPair, readResources, readSeconds } from '../../jobs/cli/options.ts';
import type { SubmissionInput } from '../../jobs/requests.ts';
import { limits } from '../../protocol/limits.ts';
import { addExamples } from '../cluster.ts';
import { Refusal } from '../errors.ts';
import { addTargetOptions, type TargetOptions } from '../target.ts';

interface RunOptions extends TargetOptions {
  readonly queue?: string;
  readonly cpu: string;
  readonly memory?: string;
  readonly gpu?: string;
  readonly resource?: string[];
  readonly count: string;
  readonly gang?: boolean;
  readonly selector?: string;
  readonly priority: string;
  readonly retries: string;
  readonly timeout?: string;
  readonly env?: string[];
  readonly detach?: boolean;
}

const submitPatienceMs = 30_000;

export function define(command: Command): void {
  command
    .description('Run a command on the fleet, show its output and exit with its status.')
    .argument('<command...>', 'a program and its arguments; no shell reads them')
    .passThroughOptions()
    .option('--queue <name>', 'the queue, such as research or root.research')
    .option('--cpu <cores>', 'cores for each task, such as 4 or 500m', '1')
    .option('--memory <size>', 'memory for each task, such as 16Gi')
    .option('--gpu <count>', 'GPUs for each task')
    .option('--resource <name=quantity>', 'any other resource that agents offer (repeatable)', collect)
    .option('--count <tasks>', 'run this many tasks, told apart by FAIRLEAD_TASK', '1')
    .option('--gang', 'start all tasks together, and restart them together')
    .option('--selector <labels>', "only hosts whose labels match, such as 'model=a100,!spot'")
    .option('--priority <number>', 'higher goes first', '0')
    .option('--retries <count>', 'how often to run a failed task again', '0')
    .option('--timeout <duration>', 'stop an attempt after this long, such as 90s or 2h')
    .option('--env <name=value>', 'a variable for the tasks (repeatable)', collect)
    .option('--detach', "print the job's id and return");
  addExamples(
    addTargetOptions(command),
    'run -- echo hello',
    "run --count 100 --retries 2 -- sh -c 'convert $FAIRLEAD_TASK.png $FAIRLEAD_TASK.jpg'",
    'run --stack Fairlead --queue research --gang --count 4 --gpu 8 --detach -- python train.py',
  ).action(run);
}

async function run(words: string[], options: RunOptions): Promise<void> {
  const body = readSubmission(words, options);
  const connection = await openJobs(options);
  const submitting = connection.call<JobSummary>('/jobs', { body, patienceMs: submitPatienceMs });
  if (options.detach) {
    console.log((await submitting).id);
    return;
  }
  cancelOnInterrupt(connection, submitting);
  const { id } = await submitting;
  exitAs(await printLog(connection, id, { follow: true, onProgress: waitTeller(connection) }));
}

function readSubmission(command: string[], options: RunOptions): SubmissionInput {
  const { queue, selector, gang, memory, gpu, timeout, env = [] } = options;
  const resources = {
    vcore: readAmount('--cpu', 'vcore', options.cpu),
    ...(memory !== undefined && { memory: readAmount('--memory', 'memory', memory) }),
    ...(gpu !== undefined && { gpu: readAmount('--gpu', 'gpu', gpu) }),
    ...readResources(options.resource),
  };
  if (resources.vcore === 0) throw new Refusal('--cpu: a task needs some, such as 1 or 100m');
  for (const pair of env) readPair('--env', pair);
  return {
    token: randomUUID(),
    command,
    env,
    directory: process.cwd(),
    queue,
    resources,
    count: readInteger('--count', options.count, 1, gang ? limits.jobTasksAtOnce : limits.jobTasks),
    gang,
    selector,
    priority: readInteger('--priority', options.priority, -(2 ** 31), 2 ** 31 - 1),
    retries: readInteger('--retries', options.retries, 0, limits.jobRetries),
    timeoutSeconds: timeout === undefined ? undefined : readSeconds('--timeout', timeout),
  };
}

/** The first signal cancels the job and goes on following it; a second of the same kind ends the command. */
function cancelOnInterrupt(connection: JobsConnection, submitting: Promise<JobSummary>): void {
  const cancel = async ({ id }: JobSummary): Promise<void> => {
    remark(`cancelling ${id}; interrupt again to stop waiting for it`);
    await connection.call(`${jobPath(id)}/cancel`, { body: {}, patienceMs: Number.POSITIVE_INFINITY });
  };
  // A failure of either call shows in the main line of the command.
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => submitting.then(cancel).catch(() => {}));
}
