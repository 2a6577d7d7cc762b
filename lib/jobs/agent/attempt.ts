import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { describeError } from '../../client/errors.ts';
import { quote } from '../../protocol/describe.ts';
import type { StringMap } from '../../protocol/values.ts';
import { fillPattern } from '../output-files.ts';
import type { TaskOutcome } from '../requests.ts';
import type { Launch } from '../submission.ts';
import type { Identity } from './accounts.ts';
import type { CredentialGrant } from './credential-server.ts';
import type { Host } from './host.ts';
import type { TaskOutput } from './output/task-output.ts';
import { exitCodes, type RunningTask, TaskError, type TaskSpec } from './runtime/runtime.ts';
import { appendStopNote, stopCauseOf } from './stop-note.ts';
import { type Ending, type StopRequest, supervise } from './supervise.ts';
import { type ControlPlan, isStandingBy, TaskControl } from './task-control.ts';
import { describeTask, ownVariables, taskEnvironment } from './task-environment.ts';
import { WorkFolder } from './work-folder.ts';
import { removeScratch, type Scratch, writeScript } from './workspace.ts';

interface AttemptPlan extends ControlPlan {
  readonly gpus: readonly string[];
  readonly output: TaskOutput;
  /** Its reason is a `StopRequest`. */
  readonly stopping: AbortSignal;
  /** Called when the first process has exited, before it is decided whether it was stopped. */
  onExit(): void;
}

const scriptName = '.fairlead-script';
const standByCommand = ['/bin/sh', '-c', 'command -p sleep 2147483647'];

/** One run of one task on this host. Neither of its steps throws: whatever goes wrong is the outcome. */
export class Attempt {
  readonly control: TaskControl;
  readonly #host: Host;
  readonly #plan: AttemptPlan;
  #place: { readonly scratch: Scratch; readonly folder: WorkFolder } | undefined;
  #spec: TaskSpec | undefined;
  #isInScratch = false;
  #grant: CredentialGrant | undefined;

  constructor(host: Host, plan: AttemptPlan) {
    this.#host = host;
    this.#plan = plan;
    this.control = new TaskControl(host, plan);
  }

  /** Resolves once all of the task's processes have gone, and its output has been read. */
  async run(): Promise<Ending> {
    const { job, stopping, output } = this.#plan;
    const memoryBytesMax = (job.limitsMemory && job.resources.memory) || undefined;
    let task: RunningTask | undefined;
    try {
      task = await this.#start(memoryBytesMax);
      const ending = await supervise(task, { ...this.#plan, timeoutSeconds: job.timeoutSeconds, memoryBytesMax });
      await this.#noteStop(ending.outcome);
      return ending;
    } catch (error) {
      if (stopping.aborted) return { outcome: (stopping.reason as StopRequest).outcome };
      if (!(error instanceof TaskError)) return { outcome: this.#blameHost(describeError(error)) };
      return { outcome: { kind: 'exited', exitCode: error.exitCode, message: error.message } };
    } finally {
      this.#grant?.revoke();
      await this.control
        .close()
        .then(() => task?.reap())
        .catch((error) => this.#host.log(`cannot clean up after a task: ${describeError(error)}`));
      await output.drain();
    }
  }

  /** Stores what the task left in a scratch working directory. If that fails, so does the task. */
  async keepFiles(outcome: TaskOutcome): Promise<TaskOutcome> {
    if (!this.#place || this.#host.scratches.takeBack(this.#place.scratch)) return outcome;
    const { scratch, folder } = this.#place;
    if (!existsSync(scratch.root)) {
      const hasLostFiles = this.#isInScratch && outcome.kind === 'exited';
      return hasLostFiles ? this.#blameHost(`${scratch.root} was deleted while the task ran in it`) : outcome;
    }
    const message = await this.#upload(scratch, folder).catch((error) => this.#preserve(scratch, error));
    removeScratch(scratch).catch((error) => this.#host.log(`cannot remove ${scratch.root}: ${describeError(error)}`));
    if (message === undefined) return outcome;
    if (outcome.kind === 'exited' && outcome.exitCode === 0)
      return { ...outcome, exitCode: exitCodes.notKept, message };
    this.#plan.output.note(message);
    return outcome;
  }

  async #upload(scratch: Scratch, folder: WorkFolder): Promise<undefined> {
    const { job, assignment, output, services } = this.#plan;
    // A task may remove its own working directory.
    if (!existsSync(scratch.work)) return;
    const { paths, skippedLinks } = await folder.findLeft();
    if (skippedLinks.length > 0) {
      output.note(`links that lead out of the working directory are not kept: ${skippedLinks.map(quote).join(', ')}`);
    }
    if (paths.length === 0) return;
    await folder.withArchive(paths, (file) => services.uploadFiles(assignment, file));
    output.note(`files were left in the working directory: fetch them with \`fairlead files ${job.id}\``);
  }

  /** The last resort for files that could not be stored. Returns what to tell the job's owner. */
  async #preserve({ work }: Scratch, cause: unknown): Promise<string> {
    const { job, assignment } = this.#plan;
    const { name, workspace, log } = this.#host;
    const place = await workspace.preserve(work, `${job.id}.${assignment.task}.${assignment.attempt}`).then(
      (path) => `they are on host ${name} in ${path}`,
      (error) => `nor kept on host ${name} (${describeError(error)})`,
    );
    const message = `the files that it left could not be stored; ${place}: ${describeError(cause)}`;
    log(`a task of ${job.id}: ${message}`);
    return message;
  }

  async #start(memoryBytesMax: number | undefined): Promise<RunningTask> {
    const { name, scratches, accounts, runtimeFor } = this.#host;
    const { job, assignment, gpus, output, services, stopping } = this.#plan;
    const launch = this.#launchHere();
    const runtime = runtimeFor(launch);
    const identity = accounts.identityOf(job.user);
    const scratch = scratches.take(identity);
    const folder = new WorkFolder(scratch, identity);
    this.#place = { scratch, folder };
    if (launch.sent) await folder.fill(await this.#unlessStopped(services.sentArchive()));
    const secrets = launch.secrets && (await this.#unlessStopped(services.secrets()));
    if (launch.script) writeScript(scratch, scriptName, Buffer.from(launch.script, 'base64'), identity);
    const credentials = await this.#grantCredentials();
    const tmp = launch.image ? '/tmp' : scratch.tmp;
    const own = {
      ...(await this.control.open()),
      ...ownVariables(job, assignment, { host: name, gpus }),
      FAIRLEAD_SCRATCH: tmp,
      ...(launch.script && { FAIRLEAD_SCRIPT: join(tmp, scriptName) }),
    };
    const env = { ...credentials, ...taskEnvironment(job, assignment, { gpus, secrets }), ...own };
    const opened: number[] = [];
    const closeLater = (fd: number): number => {
      opened.push(fd);
      return fd;
    };
    const onScratch = (): void => {
      this.#isInScratch = true;
      if (launch.directory) output.note(`the task runs in a scratch directory, as it cannot enter ${launch.directory}`);
    };
    try {
      const stdio = {
        stdin: closeLater(this.#openInput(identity)),
        stdout: closeLater(await this.#openOutput('stdout', identity)),
        stderr: closeLater(await this.#openOutput('stderr', identity)),
      };
      stopping.throwIfAborted();
      const booking = { vcore: job.resources.vcore ?? 0, memoryBytesMax };
      const spec = { launch, env, identity, scratch, booking, gpus, stdio, signal: stopping, onScratch };
      const task = await runtime.start(spec);
      this.#spec = spec;
      // A step brings the variables of its caller, whose credentials are served on another host.
      const served = Object.entries(credentials).filter(([variable]) => variable.startsWith('AWS_CONTAINER_'));
      this.control.attach(task, spec, { ...Object.fromEntries(served), ...own });
      return task;
    } finally {
      for (const fd of opened) closeSync(fd);
    }
  }

  #launchHere(): Launch {
    const { job, launch, assignment } = this.#plan;
    if (isStandingBy(this.#plan)) return { ...launch, command: standByCommand, output: undefined };
    if (!launch.output) return launch;
    const { stdout, stderr } = launch.output;
    const values = describeTask(job, assignment, this.#host.name);
    return {
      ...launch,
      output: {
        ...launch.output,
        stdout: stdout && fillPattern(stdout, values),
        stderr: stderr && fillPattern(stderr, values),
      },
    };
  }

  async #noteStop(outcome: TaskOutcome): Promise<void> {
    const { job, launch, assignment, stopping } = this.#plan;
    const { name, runtimeFor, log } = this.#host;
    const cause = stopCauseOf(outcome, (stopping.reason as StopRequest | undefined)?.cause);
    if (!cause || !this.#spec) return;
    await appendStopNote(runtimeFor(launch), this.#spec, cause, describeTask(job, assignment, name)).catch((error) =>
      log(`cannot note why a task of ${job.id} was stopped: ${describeError(error)}`),
    );
  }

  async #grantCredentials(): Promise<StringMap> {
    const { job, services } = this.#plan;
    if (!job.hasRole) return {};
    this.#grant = await this.#host.credentials.grant(await this.#unlessStopped(services.credentials()));
    return this.#grant.env;
  }

  /** What the job's other tasks wait for too goes on, but this one need not wait for it in order to stop. */
  async #unlessStopped<Value>(shared: Promise<Value>): Promise<Value> {
    const { stopping } = this.#plan;
    await Promise.race([shared, stopping.aborted || once(stopping, 'abort')]);
    stopping.throwIfAborted();
    return shared;
  }

  #openInput(owner: Identity | undefined): number {
    const { stdin } = this.#plan.launch;
    return stdin ? this.#host.workspace.openFile(Buffer.from(stdin, 'base64'), owner) : openSync('/dev/null', 'r');
  }

  async #openOutput(stream: 'stdout' | 'stderr', owner: Identity | undefined): Promise<number> {
    const { reader, writer } = await this.#host.pipes.open(owner);
    this.#plan.output.read(stream, reader);
    return writer;
  }

  #blameHost(cause: string): TaskOutcome {
    this.#host.log(`cannot run a task of ${this.#plan.job.id}: ${cause}`);
    return { kind: 'host-failed', message: cause, hasStarted: this.#spec !== undefined };
  }
}
