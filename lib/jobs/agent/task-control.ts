import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../../client/errors.ts';
import type { StringMap } from '../../protocol/values.ts';
import type { AssignedJob, Assignment } from '../requests.ts';
import type { NumberedSignal, Signal } from '../signals.ts';
import type { Launch } from '../submission.ts';
import type { Host } from './host.ts';
import type { JobServices } from './job-services.ts';
import type { RunningTask, TaskSpec } from './runtime/runtime.ts';
import { listenForMembers, type Meeting, offerToFirst } from './steps/peers.ts';
import { type StepSetting, TaskSteps } from './steps/task-steps.ts';
import type { TaskGrant } from './task-server.ts';

export interface ControlPlan {
  readonly job: AssignedJob;
  readonly launch: Launch;
  readonly assignment: Assignment;
  readonly graceMs: number;
  readonly services: JobServices;
}

/** A warning that came at once would kill a program before it could set its handler. */
const warningSecondsMin = 10;
/** Time for the command by which a task requeues itself to exit, before the task is stopped. */
const requeueLingerMs = 1000;

/** Made once, since an error takes longer to make than the rest of closing. */
const taskEnded = new Error('the task has ended');

/** It runs no command, and only keeps its room for the steps of the gang's first member. */
export const isStandingBy = ({ launch, assignment }: Pick<ControlPlan, 'launch' | 'assignment'>): boolean =>
  launch.firstOnly === true && assignment.task > 0;

/** What reaches an attempt while it runs, and what it can reach: signals, steps and the job API. */
export class TaskControl {
  /** Set while the controller's order to stop should wait. */
  requeueing: Promise<void> | undefined;
  readonly #host: Host;
  readonly #plan: ControlPlan;
  readonly #closing = new AbortController();
  readonly #running: Promise<{ task: RunningTask; steps: TaskSteps }>;
  #onRunning = (_: { task: RunningTask; steps: TaskSteps }): void => {};
  #steps: TaskSteps | undefined;
  #reach: StepSetting['reach'];
  #grant: TaskGrant | undefined;
  #warning: NodeJS.Timeout | undefined;
  #lastSignal = 0;
  #stepCount = 0;

  constructor(host: Host, plan: ControlPlan) {
    this.#host = host;
    this.#plan = plan;
    this.#running = new Promise((resolve) => {
      this.#onRunning = resolve;
    });
  }

  /** Before the task starts. Returns the variables by which it finds its agent. */
  async open(): Promise<StringMap> {
    const { job, launch, assignment } = this.#plan;
    const meeting = this.#meeting();
    if (meeting && assignment.task === 0) {
      const reach = await listenForMembers(meeting);
      this.#reach = (member) =>
        member < job.count ? reach(member) : Promise.reject(new Error(`the job has no task ${member}`));
    }
    if (!launch.apiAccess) return {};
    this.#grant = await this.#host.taskServer.grant({
      callAsOwner: (path, body) => this.#callAsOwner(path, body),
      nextStepNumber: () => this.#stepCount++,
      runStep: (member, connection) => void this.#running.then(({ steps }) => steps.run(member, connection)),
    });
    return this.#grant.env;
  }

  /** `env` is what the processes of steps get of this host. */
  attach(task: RunningTask, spec: TaskSpec, env: StringMap): void {
    const { job, launch, assignment, graceMs } = this.#plan;
    const member = job.hosts ? assignment.task : 0;
    const steps = new TaskSteps({ task, spec, env, pipes: this.#host.pipes, graceMs, member, reach: this.#reach });
    this.#steps = steps;
    this.#onRunning({ task, steps });
    const meeting = this.#meeting();
    if (meeting && member > 0)
      void offerToFirst(meeting, member, (connection: Duplex) => void steps.run(member, connection));
    const { warning } = launch;
    if (!warning || !job.timeoutSeconds) return;
    const afterSeconds = Math.max(
      job.timeoutSeconds - warning.seconds,
      Math.min(warningSecondsMin, job.timeoutSeconds / 2),
    );
    this.#warning = setTimeout(() => this.#send(warning), afterSeconds * 1000);
  }

  /** Sends those that are new, once the task has started. */
  takeSignals(signals: readonly NumberedSignal[] = []): void {
    for (const signal of signals.filter(({ number }) => number > this.#lastSignal)) {
      this.#lastSignal = signal.number;
      this.#send(signal);
    }
  }

  async close(): Promise<void> {
    this.#grant?.revoke();
    clearTimeout(this.#warning);
    this.#closing.abort(taskEnded);
    await this.#steps?.close();
  }

  #callAsOwner(path: string, body: unknown): Promise<unknown> {
    const call = this.#plan.services.callAsOwner(path, body);
    if (path.endsWith('/requeue')) {
      this.requeueing ??= Promise.allSettled([call]).then(async () => {
        await sleep(requeueLingerMs);
        this.requeueing = undefined;
      });
    }
    return call;
  }

  #send({ signal, to }: Signal): void {
    void this.#running
      .then(({ task, steps }) => {
        if (this.#closing.signal.aborted) return;
        if (to !== 'steps' && !isStandingBy(this.#plan)) task.signal(signal, to);
        else if (to !== 'command') steps.signal(signal);
      })
      .catch((error) => this.#host.log(`cannot signal a task of ${this.#plan.job.id}: ${describeError(error)}`));
  }

  #meeting(): Meeting | undefined {
    const {
      job: { master, count },
      launch: { stepKey },
      assignment: { attempt },
    } = this.#plan;
    return master && stepKey && count > 1 ? { ...master, stepKey, attempt, closed: this.#closing.signal } : undefined;
  }
}
