// A job as it is stored. Its size follows the tasks in play, not the tasks in all.
import type { Amounts } from '../../protocol/values.ts';
import type { JobState, JobSummary, TaskFailure } from '../bodies.ts';
import type { Submission } from '../requests.ts';
import type { Listing } from '../store/catalogue.ts';

export interface Task {
  readonly index: number;
  /** Counts its asks. Each has a new key, so news of an earlier one can be told apart. */
  readonly ask: number;
  readonly attempt: number;
  readonly failures: number;
  readonly losses: number;
  /** Set once it is placed. */
  host?: string;
  /** Set once an agent has been told to run it. */
  session?: string;
  stop?: true;
  preempted?: true;
  /** A gang member that has ended and waits for the others. */
  done?: true;
}

/** `interrupted` costs no retry; nor does `lost`, up to a limit. */
export type Result =
  | { readonly kind: 'succeeded' }
  | { readonly kind: 'interrupted' | 'lost'; readonly task: number; readonly message: string }
  | ({ readonly kind: 'failed' } & TaskFailure);

export interface Job extends Listing {
  readonly title: string;
  readonly groups: readonly string[];
  readonly askedQueue?: string;
  readonly resources: Amounts;
  readonly count: number;
  readonly gang: boolean;
  readonly selector?: string;
  readonly priority: number;
  readonly retries: number;
  readonly timeoutSeconds?: number;
  /** Counts the applications that it has had: it needs a new one if the scheduler has dropped the last. */
  generation: number;
  /** The scheduler's incarnation and epoch for which it was last filed anew. */
  era?: string;
  admitted: boolean;
  queue?: string;
  /** Tasks from this index on have not been asked for yet. */
  next: number;
  tasks: Task[];
  succeeded: number;
  failed: number;
  failures: TaskFailure[];
  /** What will become of a gang once all its members have stopped. */
  setback?: Result;
  master?: { readonly address: string; readonly port: number };
  /** Set once it is cancelled or refused, while its tasks stop. */
  ending?: 'cancelled' | 'failed';
  message?: string;
  startedAt?: number;
  endedAt?: number;
}

/** What a change to a job obliges the controller to do, in this order. */
export interface JobEffect {
  readonly application: string;
  readonly add?: true;
  readonly asks?: readonly string[];
  readonly releases?: readonly { readonly key: string; readonly preempted?: true }[];
  readonly remove?: readonly string[];
  /** Hosts whose agents have news. */
  readonly ring?: readonly string[];
  readonly endedAt?: number;
}

const titleLength = 200;
const cancelledExitCode = 130;

export function newJob(listing: Listing, groups: readonly string[], submission: Submission): Job {
  const { command, queue, resources, count, gang, selector, priority, retries, timeoutSeconds } = submission;
  const quoted = command.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word)));
  return {
    ...listing,
    title: quoted.join(' ').slice(0, titleLength),
    groups,
    askedQueue: queue,
    resources: Object.fromEntries(Object.entries(resources).filter(([, amount]) => amount > 0)),
    count,
    gang,
    selector,
    priority,
    retries,
    timeoutSeconds,
    generation: 1,
    admitted: false,
    next: 0,
    tasks: [],
    succeeded: 0,
    failed: 0,
    failures: [],
  };
}

export const applicationOf = ({ id, generation }: Job): string => (generation === 1 ? id : `${id}.${generation}`);
export const jobIdOf = (application: string): string => application.split('.', 1)[0] ?? '';
export const keyOf = (job: Job, task: Task): string => `${job.id}-${task.index}-${task.ask}`;

/** Members of a gang ask again together, so they share the last part of their keys. */
export const gangNameOf = (key: string): string => `gang${key.slice(key.lastIndexOf('-'))}`;

export const isRunning = (task: Task): boolean => task.session !== undefined && !task.done;

export function summarise(job: Job): JobSummary {
  const { id, user, title, resources, count, gang, succeeded, failed, submittedAt, startedAt, endedAt } = job;
  const running = job.tasks.filter(isRunning).length;
  const rest = count - running - succeeded - failed;
  const waiting = job.ending ? 0 : rest - job.tasks.filter((task) => task.done).length;
  const cancelled = job.ending ? rest : 0;
  const state = stateOf(job, running);
  const [failure] = job.failures;
  const exitCodes = { succeeded: 0, failed: failure?.exitCode ?? 1, cancelled: cancelledExitCode };
  const isFailure = state === 'failed' && !job.ending && failure;
  return {
    id,
    state,
    queue: job.queue ?? job.askedQueue ?? '',
    user,
    title,
    resources,
    count,
    gang,
    // A gang's members count as running until the last has ended.
    tasks: { waiting, running: count - waiting - succeeded - failed - cancelled, succeeded, failed, cancelled },
    submittedAt,
    startedAt,
    endedAt,
    exitCode: state === 'waiting' || state === 'running' ? undefined : exitCodes[state],
    message: isFailure ? aboutTask(job, failure.task, failure.message) : job.message,
  };
}

function stateOf(job: Job, running: number): JobState {
  if (job.endedAt !== undefined) return job.ending ?? (job.failed > 0 ? 'failed' : 'succeeded');
  return running > 0 ? 'running' : 'waiting';
}

export function aboutTask(job: Job, index: number, message: string): string {
  return job.count === 1 ? message : `task ${index}: ${message}`;
}
