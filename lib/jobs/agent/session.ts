import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../../client/errors.ts';
import type { AgentCall } from '../api-client.ts';
import type { LogChunk } from '../bodies.ts';
import type { Lease } from '../lease.ts';
import type { AppendAnswer, SyncAnswer } from '../requests.ts';
import { ControllerLink } from './controller-link.ts';
import type { Host } from './host.ts';
import { Inbox } from './inbox.ts';
import { JobServices } from './job-services.ts';
import type { LogSink } from './output/log-uploader.ts';
import { TaskTable } from './task-table.ts';
import { Wakeup } from './wakeup.ts';
import { within } from './within.ts';

interface SessionOptions {
  readonly call: AgentCall;
  readonly session: string;
  readonly host: Host;
}

const logPaceMsMin = 100;
const deferredPauseMs = 1000;
/** How long a job's launch, folder and secrets are kept for further tasks that do not come. */
const idleJobMs = 5000;
/** If no task ends this soon after some were started, they are not short ones. */
const firstEndMs = 50;
const leaveTimeoutMs = 5000;
/** How long an agent that is shutting down goes on storing the results of its tasks. */
const lastReportMs = 90_000;

const pause = (ms: number): Promise<void> => sleep(ms, undefined, { ref: false });

/** The time from when an agent joins until it leaves or is removed. */
export class Session {
  readonly #link: ControllerLink;
  readonly #tasks: TaskTable;
  readonly #log: (text: string) => void;
  readonly #inbox: Inbox;
  readonly #watchWanted = new Wakeup();
  readonly #syncWanted = new Wakeup();
  #syncing: Promise<void> = Promise.resolve();
  /** Resolves when no further sync is under way or expected. */
  #syncsInARow: Promise<void> = Promise.resolve();
  #seen = -1;
  #batches = 0;
  #isLeaving = false;

  constructor({ call, session, host }: SessionOptions, lease: Lease, askedAt: number) {
    const onLeaseEnded = (graceMs: number): void => this.#tasks.stopAll({ outcome: { kind: 'lost' }, graceMs });
    const onLease = (killInMs: number): void => host.killTasksIn(killInMs);
    this.#link = new ControllerLink({ call, session, onLease, onLeaseEnded, log: host.log }, lease, askedAt);
    this.#log = host.log;
    this.#tasks = new TaskTable(host, {
      services: (job) => new JobServices(job, this.#link, host.workspace),
      logSink: (job) => this.#logSinkOf(job),
      checkLease: () => this.#link.checkLease(),
      onChange: () => this.#syncWanted.wake(),
    });
    this.#inbox = new Inbox({
      closed: this.#link.closed,
      log: host.log,
      onMessage: (message) => (message === 'sync' ? this.#syncWanted.wake() : this.#tasks.hurryOutput()),
      onBroken: () => {
        this.#watchWanted.wake();
        this.#tasks.hurryOutput();
      },
    });
  }

  /** Resolves once no task is left: with the controller's error if that ended the session, and not `stopping`. */
  async run(stopping: AbortSignal): Promise<unknown> {
    const link = this.#link;
    // Both loops end by rejecting, when the link is closed.
    void Promise.allSettled([this.#keepWatching(), this.#keepSyncing()]);
    const ending = AbortSignal.any([stopping, link.closed]);
    if (!ending.aborted) await once(ending, 'abort');
    const failure = link.closed.aborted ? link.closed.reason : undefined;
    this.#isLeaving = true;
    this.#syncWanted.wake();
    this.#tasks.stopAll({ outcome: { kind: failure ? 'lost' : 'evicted' }, graceMs: link.graceMs });
    await this.#tasks.until('gone');
    await this.#reportLast();
    link.close();
    this.#syncWanted.wake();
    await this.#tasks.until('stored');
    this.#tasks.close();
    await link.call('leave', {}, leaveTimeoutMs).catch(() => {});
    return failure;
  }

  async #reportLast(): Promise<void> {
    const reporting = this.#tasks.until('stored').then(() => this.#sync());
    const reported = Promise.allSettled([reporting]);
    const giveUpAt = performance.now() + lastReportMs;
    while (this.#link.isInTouch && performance.now() < giveUpAt) {
      if (await Promise.race([reported, sleep(50)])) return;
    }
  }

  async #keepWatching(): Promise<never> {
    for (;;) {
      const { revision, pollMs, inbox } = await this.#link.watch({ seen: this.#seen, inbox: this.#inbox.wish });
      if (revision !== this.#seen) this.#syncWanted.wake();
      this.#seen = revision;
      if (inbox) this.#inbox.renew(inbox.request);
      if (pollMs > 0) await this.#watchWanted.wait(inbox && this.#inbox.isWorking ? inbox.pollMs : pollMs);
      // While one sync follows another, they bring the news, and a watch would only repeat it.
      else await within(this.#link.watchDelayMsMax, this.#syncsInARow);
    }
  }

  async #keepSyncing(): Promise<never> {
    for (;;) {
      await this.#syncWanted.wait(this.#tasks.hasIdleJob ? idleJobMs : undefined);
      this.#syncsInARow = this.#syncWhileTasksEnd();
      await this.#syncsInARow;
    }
  }

  async #syncWhileTasksEnd(): Promise<void> {
    do {
      await this.#tasks.waitForShortTasks();
      await this.#sync();
    } while (this.#tasks.hasJustStartedTasks && (await this.#syncWanted.wait(firstEndMs)));
  }

  /** One at a time, so that answers are followed in order. */
  #sync(): Promise<void> {
    this.#syncing = this.#syncing.then(() => this.#link.persist(() => this.#exchange()));
    return this.#syncing;
  }

  async #exchange(): Promise<void> {
    const freePort = await findFreePort();
    // This call answers every wish for one so far.
    this.#syncWanted.clear();
    const request = { freePort, ...this.#tasks.report(), leaving: this.#isLeaving };
    const answer = await this.#link.renewing<SyncAnswer>('sync', request);
    this.#link.closed.throwIfAborted();
    this.#tasks.follow(answer, this.#isLeaving ? { kind: 'evicted' } : undefined);
    if (answer.seen >= 0) this.#seen = answer.seen;
    else void pause(answer.deferred.length > 0 ? deferredPauseMs : 0).then(() => this.#syncWanted.wake());
  }

  #logSinkOf(job: string): LogSink {
    let wantedPaceMs = 0;
    return {
      send: async (chunks) => {
        const answer = await this.#sendLog(job, chunks);
        wantedPaceMs = answer?.paceMs ?? 0;
        return answer !== undefined;
      },
      // Without an inbox it would not hear that someone has begun to read.
      paceMs: () => Math.max(logPaceMsMin, this.#link.pollMs, this.#inbox.isWorking ? wantedPaceMs : 0),
    };
  }

  async #sendLog(job: string, chunks: LogChunk[]): Promise<AppendAnswer | undefined> {
    this.#batches += 1;
    const request = { job, chunks, batch: this.#batches };
    try {
      // The batch is malformed, the task is no longer ours, or the log is full.
      return await this.#link.persist(() => this.#link.call<AppendAnswer>('logs', request), [400, 404, 413]);
    } catch (error) {
      if (!this.#link.closed.aborted) this.#log(`output of job ${job} was refused: ${describeError(error)}`);
      return undefined;
    }
  }
}

async function findFreePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  server.close();
  return port;
}
