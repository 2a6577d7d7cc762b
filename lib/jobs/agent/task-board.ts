import { describeError } from '../../client/errors.ts';
import type { LogChunk } from '../bodies.ts';
import type { AssignedJob, Assignment, SyncRequest, TaskOutcome } from '../requests.ts';
import { LogPump } from './log-pump.ts';
import type { Machine } from './machine.ts';
import { Output, outputBytesMax } from './output.ts';
import { Room, type Seat } from './room.ts';
import { runTask, type Site } from './task-process.ts';

export interface BoardHooks {
  sendLog(job: string, chunks: LogChunk[]): Promise<void>;
  logPaceMs(): number;
  /** False while no task may run. It stops those that do. */
  checkLease(): boolean;
  onEnded(): void;
  warn(text: string): void;
}

interface Entry {
  readonly job: AssignedJob;
  readonly assignment: Assignment;
  readonly pump: LogPump;
  readonly stopping: AbortController;
  /** Resolves when its processes have gone. */
  gone?: Promise<void>;
  /** Resolves when its output is stored as well. */
  finished?: Promise<void>;
  outcome?: TaskOutcome;
}

/**
 * The tasks of one session. A task stays here until the controller no longer lists it, which it does only once it has
 * stored the outcome; so none is ever started twice.
 */
export class TaskBoard {
  readonly #site: Site;
  readonly #hooks: BoardHooks;
  readonly #room: Room;
  readonly #entries = new Map<string, Entry>();
  #jobs = new Map<string, Pick<Entry, 'job' | 'pump'>>();
  #graceMs = 0;

  constructor(site: Site, machine: Machine, hooks: BoardHooks) {
    this.#site = site;
    this.#hooks = hooks;
    this.#room = new Room(machine.resources, machine.gpus);
  }

  report(): Pick<SyncRequest, 'ended' | 'known'> {
    const ended = [...this.#entries].flatMap(([key, { job, outcome }]) =>
      outcome ? [{ job: job.id, key, outcome }] : [],
    );
    return { ended, known: [...this.#jobs.keys()] };
  }

  /** Brings the board in line with the controller's list. With `refusal`, new tasks end so instead of starting. */
  follow(jobs: readonly AssignedJob[], graceMs: number, refusal?: TaskOutcome): void {
    this.#graceMs = graceMs;
    const listed = new Set<string>();
    const before = this.#jobs;
    this.#jobs = new Map();
    for (const assigned of jobs) {
      const known = before.get(assigned.id);
      const job = { ...assigned, launch: assigned.launch ?? known?.job.launch };
      const pump = known?.pump ?? new LogPump((chunks) => this.#hooks.sendLog(job.id, chunks), this.#hooks.logPaceMs);
      this.#jobs.set(job.id, { job, pump });
      for (const assignment of job.tasks) {
        const entry = this.#entries.get(assignment.key) ?? { job, assignment, pump, stopping: new AbortController() };
        this.#entries.set(assignment.key, entry);
        listed.add(assignment.key);
        if (assignment.stop) this.#stop(entry, { kind: 'stopped' });
        else if (refusal) this.#stop(entry, refusal);
      }
    }
    for (const [key, entry] of this.#entries) {
      if (listed.has(key)) continue;
      if (entry.outcome) this.#entries.delete(key);
      else this.#stop(entry, { kind: 'lost' });
    }
    this.#startWhatFits();
  }

  stopAll(outcome: TaskOutcome): void {
    for (const entry of this.#entries.values()) this.#stop(entry, outcome);
  }

  async until(stage: 'gone' | 'finished'): Promise<void> {
    await Promise.all([...this.#entries.values()].map((entry) => entry[stage]));
  }

  #stop(entry: Entry, outcome: TaskOutcome): void {
    entry.stopping.abort(outcome);
    if (!entry.gone && !entry.outcome) this.#record(entry, outcome);
  }

  #record(entry: Entry, outcome: TaskOutcome): void {
    entry.outcome = outcome;
    this.#hooks.onEnded();
  }

  #startWhatFits(): void {
    if (!this.#hooks.checkLease()) return;
    for (const entry of this.#entries.values()) {
      const seat = entry.gone || entry.outcome ? undefined : this.#room.take(entry.job.resources);
      if (seat) this.#start(entry, seat);
    }
  }

  #start(entry: Entry, seat: Seat): void {
    const { job, assignment, pump } = entry;
    const output = new Output(outputBytesMax(job.count));
    const source = { task: assignment.task, attempt: assignment.attempt, output };
    if (assignment.attempt > 1) output.note(`attempt ${assignment.attempt}`);
    pump.notice(source);
    const running = runTask(this.#site, {
      job,
      assignment,
      gpus: seat.gpus,
      graceMs: this.#graceMs,
      stopping: entry.stopping.signal,
      onExit: this.#hooks.checkLease,
      onOutput(stream, data) {
        output.write(stream, data);
        pump.notice(source);
      },
    }).catch((error): TaskOutcome => {
      // The fault is this host's, such as a full disk, so the task is not charged a retry.
      const text = `this host could not start the task: ${describeError(error)}`.slice(0, 1000);
      this.#hooks.warn(text);
      output.note(text);
      return { kind: 'lost' };
    });
    entry.gone = running.then(() => {
      seat.free();
      this.#startWhatFits();
    });
    entry.finished = running.then(async (outcome) => {
      output.end();
      await pump.flush(source);
      this.#record(entry, outcome);
    });
  }
}
