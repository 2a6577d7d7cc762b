import { limits } from '../../protocol/limits.ts';
import type { TaskOutcome } from '../requests.ts';
import { aboutTask, applicationOf, isRunning, type Job, type JobEffect, keyOf, type Result, type Task } from './job.ts';

export interface Claimant {
  readonly host: string;
  readonly session: string;
  /** An address and free port on the host, or undefined if there is none to spare just now. */
  offerMaster(): Job['master'];
}

const failuresKept = 20;
const lostExitCode = 125;

/** The life of a job: pure, and idempotent in every step, since any news may come twice or late. */
export class JobChange {
  readonly #job: Job;
  readonly #now: number;
  readonly #tasks: Map<string, Task>;
  readonly #asks = new Set<string>();
  readonly #releases: { key: string; preempted?: true }[] = [];
  readonly #remove: string[] = [];
  readonly #ring = new Set<string>();
  #add: true | undefined;

  constructor(job: Job, now: number) {
    this.#job = job;
    this.#now = now;
    this.#tasks = new Map(job.tasks.map((task) => [keyOf(job, task), task]));
  }

  /** The scheduler sends an unknown or forbidden queue's applications to root.default, which no user expects. */
  admit(queue: string | undefined): void {
    const job = this.#job;
    if (job.admitted || !this.#isOpen) return;
    if (job.askedQueue !== undefined && !`.${queue}`.endsWith(`.${job.askedQueue.toLowerCase()}`)) {
      this.refuse(`the queue configuration would put it in ${queue}`);
      return;
    }
    job.admitted = true;
    job.queue = queue;
    for (const [key, task] of this.#tasks) if (task.host === undefined && !task.done) this.#asks.add(key);
  }

  refuse(reason: string): void {
    const { admitted, askedQueue, user } = this.#job;
    if (admitted) return;
    const advice = `check that it exists, is a leaf and admits ${user}`;
    this.fail(
      askedQueue === undefined
        ? `no queue takes the job (${reason}): name one with --queue`
        : `queue ${askedQueue} does not take the job (${reason}): ${advice}`,
    );
  }

  fail(message: string): void {
    this.#close('failed', message);
  }

  cancel(): void {
    this.#close('cancelled', undefined);
  }

  /** The scheduler no longer holds the application, nor the room of any task that still runs. */
  refile(era?: string): void {
    const job = this.#job;
    if (!this.#isOpen || (era !== undefined && job.era === era)) return;
    this.#remove.push(applicationOf(job));
    job.era = era ?? job.era;
    job.generation += 1;
    job.admitted = false;
    this.#add = true;
    this.#asks.clear();
    for (const task of this.#inPlay()) if (task.host !== undefined) this.#interrupt(task, 'the scheduler was reset');
  }

  place(key: string, host: string): void {
    const task = this.#tasks.get(key);
    if (!task || task.done) this.#releases.push({ key });
    else if (task.host === undefined) {
      task.host = host;
      this.#ring.add(host);
    }
  }

  rejectAsk(key: string, reason: string): void {
    if (this.#tasks.has(key)) this.fail(`the scheduler refused a task: ${reason}`);
  }

  /** The scheduler wants a task's room back, or has taken it. */
  revoke(key: string, preempted: boolean): void {
    const task = this.#tasks.get(key);
    if (!task || task.done) return;
    if (preempted) task.preempted = true;
    if (preempted || !isRunning(task)) this.#interrupt(task, preempted ? 'preempted' : 'its host was removed');
    else this.#stop(task);
  }

  /** Hands the session the tasks that are placed on its host. A gang starts once all are placed, its first member first. */
  claim({ host, session, offerMaster }: Claimant): void {
    const job = this.#job;
    const tasks = this.#inPlay();
    const mine = tasks.filter((task) => task.host === host && task.session === undefined);
    if (mine.length === 0) return;
    if (job.gang && !job.master) {
      if (!mine.some((task) => task.index === 0) || tasks.some((task) => task.host === undefined)) return;
      job.master = offerMaster();
      if (!job.master) return;
      for (const task of tasks) if (task.host !== undefined && task.host !== host) this.#ring.add(task.host);
    }
    for (const task of mine) task.session = session;
    job.startedAt ??= this.#now;
  }

  /** Sends back the tasks that are placed on a host but have not started. */
  decline(host: string): void {
    for (const task of this.#inPlay()) {
      if (task.host === host && task.session === undefined) this.#interrupt(task, `host ${host} is leaving`);
    }
  }

  report(key: string, session: string, outcome: TaskOutcome): void {
    const task = this.#tasks.get(key);
    if (!task || task.done || task.session !== session) return;
    this.#end(task, resultOf(task, outcome), outcome.kind === 'lost' || outcome.kind === 'evicted');
  }

  loseSession(session: string): void {
    for (const task of this.#inPlay()) this.report(keyOf(this.#job, task), session, { kind: 'lost' });
  }

  /** Stores the change in the job, and returns what must now be done. */
  finish(): JobEffect | undefined {
    const job = this.#job;
    while (job.admitted && this.#isOpen && job.next < job.count && this.#tasks.size < limits.jobTasksAtOnce) {
      this.#queue({ index: job.next, ask: 1, attempt: 1, failures: 0, losses: 0 });
      job.next += 1;
    }
    job.tasks = [...this.#tasks.values()];
    if (job.gang && !job.master && this.#ring.size > 0) {
      // Only the first member's host can act on the placement that completes the gang.
      const firstHost = job.tasks.find((task) => task.index === 0)?.host;
      if (firstHost !== undefined) this.#ring.add(firstHost);
    }
    const hasEnded = job.endedAt === undefined && job.tasks.length === 0 && (job.ending || job.next === job.count);
    if (hasEnded) {
      job.endedAt = this.#now;
      if (!job.ending) job.message = undefined;
      // An application completes by itself, unless it never had an ask.
      if (!job.admitted || job.generation > 1) this.#remove.push(applicationOf(job));
    }
    const listed = <Each>(all: Iterable<Each>): Each[] | undefined => ([...all].length > 0 ? [...all] : undefined);
    const duties = {
      add: this.#add,
      asks: listed(this.#asks),
      releases: listed(this.#releases),
      remove: listed(this.#remove),
      ring: listed(this.#ring),
      endedAt: hasEnded ? this.#now : undefined,
    };
    const isOwed = Object.values(duties).some((duty) => duty !== undefined);
    return isOwed ? { application: applicationOf(job), ...duties } : undefined;
  }

  get #isOpen(): boolean {
    return !this.#job.ending && this.#job.endedAt === undefined;
  }

  #inPlay(): Task[] {
    return [...this.#tasks.values()].filter((task) => !task.done);
  }

  #close(ending: 'cancelled' | 'failed', message: string | undefined): void {
    if (!this.#isOpen) return;
    this.#job.ending = ending;
    this.#job.message = message;
    this.#haltAll();
    for (const [key, task] of this.#tasks) if (task.done) this.#tasks.delete(key);
  }

  #queue(task: Task): void {
    const key = keyOf(this.#job, task);
    this.#tasks.set(key, task);
    if (this.#job.admitted) this.#asks.add(key);
  }

  #stop(task: Task): void {
    if (!task.stop && task.host !== undefined) this.#ring.add(task.host);
    task.stop = true;
  }

  /** A running task keeps its room until its agent has seen it end. */
  #release(task: Task): void {
    const key = keyOf(this.#job, task);
    if (!this.#asks.delete(key)) this.#releases.push({ key, preempted: task.preempted });
    task.done = true;
  }

  #haltAll(): void {
    for (const task of this.#inPlay()) {
      if (isRunning(task)) this.#stop(task);
      else this.#release(task);
    }
  }

  #interrupt(task: Task, message: string): void {
    if (task.done) return;
    const result: Result = { kind: 'interrupted', task: task.index, message };
    if (!isRunning(task)) {
      this.#end(task, result, false);
      return;
    }
    this.#stop(task);
    if (this.#job.gang) this.#setBack(result, false);
  }

  /** When a member's host goes, the others often fail before we hear of it; so that news overrides a failure. */
  #setBack(result: Result, overridesFailure: boolean): void {
    const job = this.#job;
    if (!job.setback || (overridesFailure && job.setback.kind === 'failed')) job.setback = result;
    this.#haltAll();
  }

  #end(task: Task, result: Result, isHostAtFault: boolean): void {
    const job = this.#job;
    this.#release(task);
    if (job.ending) {
      this.#tasks.delete(keyOf(job, task));
      if (result.kind === 'succeeded' && !job.gang) job.succeeded += 1;
    } else if (!job.gang) {
      this.#conclude([task], result);
    } else {
      if (result.kind !== 'succeeded') this.#setBack(result, isHostAtFault);
      if (this.#inPlay().length > 0) return;
      const verdict = job.setback ?? result;
      job.setback = undefined;
      job.master = undefined;
      this.#conclude([...this.#tasks.values()], verdict);
    }
  }

  /** Ends an attempt of one task, or of a whole gang. */
  #conclude(tasks: readonly Task[], result: Result): void {
    const job = this.#job;
    for (const task of tasks) this.#tasks.delete(keyOf(job, task));
    const [first] = tasks;
    if (result.kind === 'succeeded' || !first) {
      job.succeeded += tasks.length;
      return;
    }
    const failures = first.failures + Number(result.kind === 'failed');
    const losses = first.losses + Number(result.kind === 'lost');
    if (failures > job.retries || losses > limits.jobHostLosses) {
      const exitCode = result.kind === 'failed' ? result.exitCode : lostExitCode;
      const message = result.kind === 'failed' ? result.message : `${result.message}, and ${losses - 1} before it`;
      job.failed += tasks.length;
      job.failures = [...job.failures, { task: result.task, exitCode, message }]
        .sort((a, b) => a.task - b.task)
        .slice(0, failuresKept);
      return;
    }
    const hasRun = tasks.some((task) => task.session !== undefined);
    const attempt = first.attempt + Number(hasRun);
    if (hasRun) job.message = aboutTask(job, result.task, `${result.message}; queued again as attempt ${attempt}`);
    for (const { index } of tasks) this.#queue({ index, ask: first.ask + 1, attempt, failures, losses });
  }
}

function resultOf({ index: task, host, stop, preempted }: Task, outcome: TaskOutcome): Result {
  if (outcome.kind === 'exited' && outcome.exitCode === 0) return { kind: 'succeeded' };
  if (preempted) return { kind: 'interrupted', task, message: 'preempted' };
  if (outcome.kind === 'lost') return { kind: 'lost', task, message: `host ${host} was lost` };
  if (outcome.kind === 'evicted') return { kind: 'interrupted', task, message: `host ${host} shut down` };
  if (outcome.kind !== 'exited' || stop) return { kind: 'interrupted', task, message: 'the scheduler took its room' };
  return { kind: 'failed', task, exitCode: outcome.exitCode, message: outcome.message };
}
