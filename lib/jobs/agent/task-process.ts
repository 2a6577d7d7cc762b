import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, closeSync, constants as files, statSync } from 'node:fs';
import { constants } from 'node:os';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../../client/errors.ts';
import { quote } from '../../protocol/describe.ts';
import type { AssignedJob, Assignment, TaskOutcome } from '../requests.ts';
import type { Guard } from './guard.ts';
import { endGroup } from './process-group.ts';
import { taskEnvironment } from './task-environment.ts';
import type { Account, Pipe, Workplace } from './workplace.ts';

/** What all tasks of an agent share. */
export interface Site {
  readonly workplace: Workplace;
  readonly guard: Guard;
  readonly mark: string;
  readonly account?: Account;
}

export interface TaskPlan {
  readonly job: AssignedJob;
  readonly assignment: Assignment;
  readonly gpus: readonly string[];
  readonly graceMs: number;
  /** Its reason is the outcome to report. */
  readonly stopping: AbortSignal;
  onOutput(stream: 'stdout' | 'stderr', data: Buffer): void;
  /** Called when the process has exited, before it is decided whether it was stopped. */
  onExit(): void;
}

/** A process that has left the group can hold the pipes open for ever. */
const drainMs = 500;
/** Failures to start that are the host's, not the command's. */
const shortages = ['EAGAIN', 'EMFILE', 'ENFILE', 'ENOMEM'];
const exited = (exitCode: number, message: string): TaskOutcome => ({ kind: 'exited', exitCode, message });

/** Runs one attempt. Resolves when its whole process group has gone and its output has been read. */
export async function runTask(site: Site, plan: TaskPlan): Promise<TaskOutcome> {
  const { workplace } = site;
  const scratch = workplace.makeScratch();
  const pipes: Pipe[] = [];
  const closings: Promise<unknown>[] = [];
  try {
    let child: ChildProcess;
    try {
      for (const stream of ['stdout', 'stderr'] as const) {
        const pipe = await workplace.openPipe();
        pipes.push(pipe);
        pipe.reader.on('data', (data: Buffer) => plan.onOutput(stream, data));
        closings.push(once(pipe.reader, 'close').catch(() => {}));
      }
      if (plan.stopping.aborted) return plan.stopping.reason;
      child = start(site, plan, scratch, pipes);
    } finally {
      for (const { writer } of pipes) closeSync(writer);
    }
    if (child.pid === undefined) throw (await once(child, 'error'))[0];
    const outcome = await supervise(child, child.pid, site.guard, plan);
    await Promise.race([Promise.all(closings), sleep(drainMs, undefined, { ref: false }).then(() => nextTurn())]);
    return outcome;
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (!syscall?.startsWith('spawn') || pipes.length < 2 || shortages.includes(code ?? '')) throw error;
    const program = quote(plan.job.launch?.command[0] ?? '');
    if (code === 'ENOENT') return exited(127, `command not found: ${program}`);
    return exited(
      126,
      `cannot run ${program}: ${code === 'EACCES' ? 'permission denied' : describeError(error)}`.slice(0, 400),
    );
  } finally {
    for (const { reader } of pipes) reader.destroy();
    void workplace.remove(scratch);
  }
}

function start(
  { account, mark }: Site,
  { job, assignment, gpus }: TaskPlan,
  scratch: string,
  pipes: Pipe[],
): ChildProcess {
  const [program = '', ...words] = job.launch?.command ?? [];
  // Another user's task stays out of the submitter's directory: it would be entered with the agent's rights.
  const directory = account ? undefined : job.launch?.directory;
  return spawn(program, words, {
    cwd: directory !== undefined && canEnter(directory) ? directory : scratch,
    env: taskEnvironment(job, assignment, { inherited: process.env, user: account?.name, scratch, gpus, mark }),
    stdio: ['ignore', ...pipes.map(({ writer }) => writer)],
    detached: true,
    uid: account?.uid,
    gid: account?.gid,
  });
}

function canEnter(directory: string): boolean {
  try {
    accessSync(directory, files.X_OK);
    return statSync(directory).isDirectory();
  } catch {
    return false;
  }
}

async function supervise(child: ChildProcess, group: number, guard: Guard, plan: TaskPlan): Promise<TaskOutcome> {
  const { job, graceMs, stopping } = plan;
  guard.tell({ type: 'add', group });
  let cause: TaskOutcome | undefined;
  let ending: Promise<void> | undefined;
  const stop = (outcome: TaskOutcome): void => {
    cause ??= outcome;
    ending ??= endGroup(group, graceMs);
  };
  const onStop = (): void => stop(stopping.reason);
  stopping.addEventListener('abort', onStop);
  const seconds = job.timeoutSeconds;
  const timer = seconds && setTimeout(() => stop(exited(124, `timed out after ${seconds} s`)), seconds * 1000);

  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals | null];
  plan.onExit();
  clearTimeout(timer);
  stopping.removeEventListener('abort', onStop);
  // What a task leaves running in the background must not outlive its room.
  await (ending ?? endGroup(group, graceMs));
  guard.tell({ type: 'drop', group });
  if (cause) return cause;
  return signal
    ? exited(128 + constants.signals[signal], `killed by ${signal}`)
    : exited(code ?? 1, `exit status ${code}`);
}
