// What the job API under /jobs/v1 answers to users. Times are Unix milliseconds.
import type { Amounts, StringMap } from '../protocol/values.ts';

export type JobState = 'waiting' | 'running' | 'succeeded' | 'failed' | 'cancelled';

export interface TaskFailure {
  readonly task: number;
  readonly exitCode: number;
  readonly message: string;
}

export interface JobSummary {
  readonly id: string;
  readonly state: JobState;
  /** The queue that was asked for, if any, until the scheduler has placed the job in one. */
  readonly queue: string;
  readonly user: string;
  /** The start of the command, for display. */
  readonly title: string;
  /** Of one task. */
  readonly resources: Amounts;
  readonly count: number;
  readonly gang: boolean;
  readonly tasks: Readonly<Record<JobState, number>>;
  readonly submittedAt: number;
  readonly startedAt?: number;
  readonly endedAt?: number;
  /** Set once the job has ended. */
  readonly exitCode?: number;
  /** Why it failed, or the latest interruption. */
  readonly message?: string;
}

export interface JobDetail extends JobSummary {
  readonly command: readonly string[];
  readonly env: StringMap;
  readonly selector?: string;
  readonly priority: number;
  readonly retries: number;
  readonly timeoutSeconds?: number;
  readonly running: readonly { readonly task: number; readonly attempt: number; readonly host: string }[];
  /** The failures of the lowest-numbered tasks. */
  readonly failures: readonly TaskFailure[];
}

export interface JobPage {
  readonly jobs: readonly JobSummary[];
  /** Pass as `after` for the next page. */
  readonly next?: string;
}

export interface LogChunk {
  readonly task: number;
  readonly attempt: number;
  /** `note` is Fairlead's own remark, such as that output was dropped. */
  readonly stream: 'stdout' | 'stderr' | 'note';
  /** Base64. A chunk may end in the middle of a character. */
  readonly data: string;
}

export interface LogPage {
  readonly job: JobSummary;
  readonly chunks: readonly LogChunk[];
  /** Pass as `after` to read on. */
  readonly next: number;
  /** More is stored already. Without it, the log of a job that has ended is complete. */
  readonly more: boolean;
  /** How long to pause before asking again. */
  readonly pollMs: number;
}

export interface JobProgress {
  readonly job: JobSummary;
  readonly pollMs: number;
}

export interface JobExplanation {
  readonly job: JobSummary;
  /** Empty when no task waits. Reasons are those of `explain`, or `no-hosts`, `too-large` or `starting`. */
  readonly waiting: readonly { readonly reason: string; readonly message: string }[];
}

export interface HostSummary {
  readonly name: string;
  /** A drained host runs nothing and will start nothing. */
  readonly state: 'active' | 'draining' | 'drained';
  readonly resources: Amounts;
  readonly labels: StringMap;
  readonly joinedAt: number;
  readonly seenAt: number;
}
