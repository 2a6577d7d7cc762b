import { limits } from '../../protocol/limits.ts';
import type { AssignedJob, Assignment, SyncAnswer, SyncRequest, TaskOutcome } from '../requests.ts';
import { Attempt } from './attempt.ts';
import type { Host } from './host.ts';
import type { JobServices } from './job-services.ts';
import { type LogSink, LogUploader } from './output/log-uploader.ts';
import { Spool } from './output/spool.ts';
import { TaskOutput } from './output/task-output.ts';
import { type Reservation, ResourcePool } from './resource-pool.ts';
import type { Ending, StopRequest } from './supervise.ts';
import { within } from './within.ts';

interface TaskTableHooks {
  services(job: string): JobServices;
  logSink(job: string): LogSink;
  /** False while no task may run. It stops those that do. */
  checkLease(): boolean;
  /** There is something new to report. */
  onChange(): void;
}

interface Result extends Ending {
  readonly droppedBytes?: number;
}

type TaskState =
  | { readonly name: 'waiting' }
  | { readonly name: 'running' }
  /** Its processes have gone, and its output or files are being stored. */
  | { readonly name: 'storing' }
  | { readonly name: 'ended'; readonly result: Result };

/** What the tasks of a job share on this host. */
interface HostedJob {
  readonly job: AssignedJob;
  readonly uploader: LogUploader;
  readonly services: JobServices;
}

interface Entry extends HostedJob {
  readonly assignment: Assignment;
  readonly stopping: AbortController;
  state: TaskState;
  startedAt?: number;
  attempt?: Attempt;
  /** Resolves when its processes have gone. */
  gone?: Promise<unknown>;
  /** Resolves when it has ended. */
  stored?: Promise<void>;
}

/** How long a task's room waits for its output, so that most tasks are reported once. */
const storingMs = 100;
/** A report waits this long for tasks that have just started, so that short ones end in one call and one decision. */
const gatherMs = 50;
const justStartedMs = 500;
/** More than is ever gathered to save calls, so only a task that writes faster than it uploads loses any. */
const tailAfterStopBytes = 2 * limits.logBatchBytes;
/** Keeps a request within its size limit. */
const resultsPerSync = 250;

/**
 * The tasks of one session. A task stays here until the controller no longer lists it, which it does only once it has
 * stored the outcome; so none is ever started twice.
 */
export class TaskTable {
  readonly #host: Host;
  readonly #hooks: TaskTableHooks;
  readonly #pool: ResourcePool;
  readonly #entries = new Map<string, Entry>();
  #jobs = new Map<string, HostedJob>();
  #graceMs = 0;

  constructor(host: Host, hooks: TaskTableHooks) {
    this.#host = host;
    this.#hooks = hooks;
    this.#pool = new ResourcePool(host.machine.resources, host.machine.gpus);
  }

  /** The controller lists a job that has no task here, as it expects more. */
  get hasIdleJob(): boolean {
    return [...this.#jobs.values()].some(({ job }) => job.tasks.length === 0);
  }

  get hasJustStartedTasks(): boolean {
    return this.#justStarted().length > 0;
  }

  async waitForShortTasks(): Promise<void> {
    await within(gatherMs, Promise.all(this.#justStarted().map(({ stored }) => stored)));
  }

  report(): Pick<SyncRequest, 'freed' | 'ended' | 'known'> {
    const all = [...this.#entries].map(([key, { job, state }]) => ({ task: { job: job.id, key }, state }));
    const ended = all.flatMap(({ task, state }) => (state.name === 'ended' ? [{ ...task, ...state.result }] : []));
    return {
      freed: all.filter(({ state }) => state.name === 'storing').map(({ task }) => task),
      ended: ended.slice(0, resultsPerSync),
      known: [...this.#jobs.values()].filter(({ job }) => job.launch).map(({ job }) => job.id),
    };
  }

  /** Brings the table in line with the controller's list. With `refusal`, new tasks end so instead of starting. */
  follow({ jobs, deferred, graceMs }: SyncAnswer, refusal?: TaskOutcome): void {
    this.#graceMs = graceMs;
    const listed = new Set<string>();
    const before = this.#jobs;
    this.#jobs = new Map([...before].filter(([id]) => deferred.includes(id)));
    for (const assigned of jobs) {
      const known = before.get(assigned.id);
      const job = { ...assigned, launch: assigned.launch ?? known?.job.launch };
      const uploader = known?.uploader ?? new LogUploader(this.#hooks.logSink(job.id));
      const hosted = { job, uploader, services: known?.services ?? this.#hooks.services(job.id) };
      this.#jobs.set(job.id, hosted);
      for (const assignment of job.tasks) {
        const entry = this.#entries.get(assignment.key) ?? {
          ...hosted,
          assignment,
          stopping: new AbortController(),
          state: { name: 'waiting' },
        };
        this.#entries.set(assignment.key, entry);
        listed.add(assignment.key);
        entry.attempt?.control.takeSignals(assignment.signals);
        if (assignment.stop)
          this.#stopAsAsked(entry, { outcome: { kind: 'stopped' }, graceMs, cause: assignment.stopCause });
        else if (refusal) this.#stop(entry, { outcome: refusal, graceMs });
      }
    }
    for (const [id, { services }] of before) if (!this.#jobs.has(id)) services.close();
    const wasReportCut = this.report().ended.length === resultsPerSync;
    for (const [key, entry] of this.#entries) {
      if (listed.has(key) || deferred.includes(entry.job.id)) continue;
      if (entry.state.name !== 'ended') this.#stop(entry, { outcome: { kind: 'lost' }, graceMs });
      else if (this.#entries.delete(key) && wasReportCut) this.#hooks.onChange();
    }
    this.#startWhatFits();
  }

  hurryOutput(): void {
    for (const { uploader } of this.#jobs.values()) uploader.hurry();
  }

  stopAll(request: StopRequest): void {
    for (const entry of this.#entries.values()) this.#stop(entry, request);
  }

  close(): void {
    for (const { services } of this.#jobs.values()) services.close();
  }

  async until(stage: 'gone' | 'stored'): Promise<void> {
    await Promise.all([...this.#entries.values()].map((entry) => entry[stage]));
  }

  #justStarted(): Entry[] {
    const since = performance.now() - justStartedMs;
    return [...this.#entries.values()].filter(({ startedAt }) => startedAt !== undefined && startedAt > since);
  }

  #stopAsAsked(entry: Entry, request: StopRequest): void {
    const requeueing = entry.attempt?.control.requeueing;
    if (requeueing) void requeueing.then(() => this.#stop(entry, request));
    else this.#stop(entry, request);
  }

  #stop(entry: Entry, request: StopRequest): void {
    entry.stopping.abort(request);
    if (entry.state.name === 'waiting') this.#move(entry, { name: 'ended', result: { outcome: request.outcome } });
  }

  #move(entry: Entry, state: TaskState): void {
    entry.state = state;
    this.#hooks.onChange();
  }

  #startWhatFits(): void {
    if (!this.#hooks.checkLease()) return;
    for (const entry of this.#entries.values()) {
      const reservation = entry.state.name === 'waiting' ? this.#pool.reserve(entry.job.resources) : undefined;
      if (reservation) entry.stored = this.#run(entry, reservation);
    }
  }

  async #run(entry: Entry, { gpus, release }: Reservation): Promise<void> {
    const { job, assignment, uploader, services } = entry;
    entry.state = { name: 'running' };
    entry.startedAt = performance.now();
    const output = new TaskOutput(assignment, new Spool(() => this.#host.workspace.openFile()), uploader);
    if (assignment.attempt > 1) output.note(`attempt ${assignment.attempt}`);
    const attempt = new Attempt(this.#host, {
      job,
      launch: job.launch ?? { command: [''], env: {} },
      assignment,
      gpus,
      graceMs: this.#graceMs,
      output,
      services,
      stopping: entry.stopping.signal,
      onExit: this.#hooks.checkLease,
    });
    entry.attempt = attempt;
    attempt.control.takeSignals(assignment.signals);
    const running = attempt.run();
    entry.gone = running;
    const ending = await running;
    release();
    this.#startWhatFits();

    // The output of an attempt that was stopped is no result, and must not hold up the next attempt.
    if (ending.outcome.kind !== 'exited') output.cutTo(tailAfterStopBytes);
    const storing = attempt
      .keepFiles(ending.outcome)
      .then(async (outcome): Promise<Result> => ({ ...ending, outcome, droppedBytes: await output.flush() }));
    if (!(await within(storingMs, storing))) this.#move(entry, { name: 'storing' });
    this.#move(entry, { name: 'ended', result: await storing });
  }
}
