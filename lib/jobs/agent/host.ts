import { describeError } from '../../client/errors.ts';
import { JobApiError } from '../errors.ts';
import type { JoinRequest } from '../requests.ts';
import type { Launch } from '../submission.ts';
import type { AllowedVolume } from '../task-options.ts';
import { type AccountRules, Accounts } from './accounts.ts';
import { CredentialServer } from './credential-server.ts';
import { type ControllerAddress, Guard, monotonicMs } from './guard.ts';
import type { Machine } from './machine.ts';
import { Pipes } from './output/pipes.ts';
import { endTasksOf, findDeadRuns, newRunRecord, type RunRecord, saveRunRecord, taskGroupsOf } from './run-record.ts';
import { createAgentCgroup } from './runtime/cgroup-setup.ts';
import { ContainerEngine, type EngineCommand } from './runtime/container-engine.ts';
import { ContainerRuntime } from './runtime/container-runtime.ts';
import { ProcessRuntime } from './runtime/process-runtime.ts';
import type { Runtime } from './runtime/runtime.ts';
import { Scratches } from './scratches.ts';
import { TaskServer } from './task-server.ts';
import { removeTree, Workspace } from './workspace.ts';

export interface HostOptions {
  readonly name: string;
  readonly controller: ControllerAddress;
  /** The controller runs in the agent's own process, so nobody is left to tell if that is killed. */
  readonly isEmbedded?: boolean;
  readonly machine: Machine;
  readonly accounts: AccountRules;
  readonly workDir: string;
  readonly engine?: EngineCommand;
  readonly volumes?: readonly AllowedVolume[];
  log(text: string): void;
}

/** What one run of an agent sets up on its machine, and all of its tasks share. */
export class Host {
  readonly name: string;
  readonly machine: Machine;
  readonly workspace: Workspace;
  readonly pipes: Pipes;
  readonly scratches: Scratches;
  readonly accounts: Accounts;
  readonly credentials = new CredentialServer();
  readonly taskServer = new TaskServer();
  readonly log: (text: string) => void;
  readonly #options: HostOptions;
  readonly #guard: Guard;
  readonly #processes: Runtime;
  #containers: Runtime | undefined;
  #record: RunRecord;

  constructor(options: HostOptions) {
    const { name, controller, machine, workDir, log } = options;
    this.#options = options;
    this.name = name;
    this.machine = machine;
    this.log = log;
    this.#record = newRunRecord(workDir, JSON.stringify([controller, name]));
    this.workspace = new Workspace(this.#record.directory);
    try {
      this.workspace.ensure();
    } catch (error) {
      throw new JobApiError(500, `cannot use ${workDir} for scratch: ${describeError(error)}`);
    }
    try {
      const cgroup = createAgentCgroup(`fairlead-${this.#record.id}`, machine.resources.memory);
      this.#record = { ...this.#record, cgroup };
    } catch (error) {
      if (process.getuid?.() === 0) log(`this host enforces no limits: ${describeError(error)}`);
    }
    this.pipes = new Pipes(this.workspace);
    this.scratches = new Scratches(this.workspace);
    this.accounts = new Accounts(options.accounts);
    const reportTo = options.isEmbedded ? undefined : controller;
    this.#guard = new Guard({ record: this.#record, host: name, controller: reportTo, leaders: [] }, log);
    this.#processes = new ProcessRuntime(taskGroupsOf(this.#record), this.#guard);
  }

  get abilities(): Pick<JoinRequest, 'enforcesLimits' | 'runsContainers' | 'volumes'> {
    return {
      enforcesLimits: this.#record.cgroup !== undefined,
      runsContainers: this.#containers !== undefined,
      volumes: [...(this.#options.volumes ?? [])],
    };
  }

  /** Returns the earlier runs of this host that were killed, and that nobody has cleared up after. */
  async start(): Promise<RunRecord[]> {
    await Promise.all([this.#guard.start(), this.#findContainers()]);
    return findDeadRuns(this.#record);
  }

  readonly runtimeFor = ({ image }: Launch): Runtime => {
    if (image === undefined) return this.#processes;
    if (!this.#containers) throw new Error('this host cannot run containers');
    return this.#containers;
  };

  /** Tells the guard, and the agent that may follow this one. */
  remember(change: Partial<RunRecord>): void {
    this.#record = { ...this.#record, ...change };
    this.#guard.update({ record: this.#record });
    try {
      this.workspace.ensure();
      saveRunRecord(this.#record);
    } catch (error) {
      this.log(`cannot write to ${this.#record.directory}: ${describeError(error)}`);
    }
  }

  /** Has the guard kill all tasks after this time, unless it is told a later one. */
  killTasksIn(ms: number): void {
    this.#guard.update({ killAt: monotonicMs() + ms });
  }

  async stop(): Promise<void> {
    await endTasksOf(this.#record, 0);
    this.#guard.stop();
    await Promise.allSettled([taskGroupsOf(this.#record).remove(), removeTree(this.#record.directory)]);
  }

  async #findContainers(): Promise<void> {
    const { engine: command, volumes: allowed = [] } = this.#options;
    if (!command) return;
    const engine = new ContainerEngine(command);
    const onUse = (): void => {
      if (!this.#record.engine) this.remember({ engine: command });
    };
    try {
      await engine.check();
      this.#containers = new ContainerRuntime({ engine, runId: this.#record.id, allowed, onUse });
    } catch (error) {
      this.log(`this host runs no containers: ${describeError(error)}`);
    }
  }
}
