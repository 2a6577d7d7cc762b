import { describeError } from '../../client/errors.ts';
import { type AgentCall, isOutage, retrying, statusOf } from '../api-client.ts';
import { type Lease, LeaseClock } from '../lease.ts';
import type { WatchAnswer, WatchRequest } from '../requests.ts';

interface LinkOptions {
  readonly call: AgentCall;
  readonly session: string;
  /** Tells the guard when tasks must be dead, in case the agent is frozen by then. */
  onLease(killInMs: number): void;
  /** The tasks must be stopped, within this grace period. */
  onLeaseEnded(graceMs: number): void;
  log(text: string): void;
}

/** The host has been removed, or the scheduler will not have it. */
const finalStatuses = [410, 422];
const pauseMsMin = 1000;

/** One session's calls to the controller, and the lease that they keep alive. */
export class ControllerLink {
  /** How long the controller wants between two calls of `watch`. */
  pollMs = pauseMsMin;
  readonly #options: LinkOptions;
  readonly #clock: LeaseClock;
  readonly #closing = new AbortController();
  #lease: Lease;
  #fence: NodeJS.Timeout | undefined;
  #armedFor = Number.NEGATIVE_INFINITY;
  #reconnection: { readonly done: Promise<void>; finish(): void } | undefined;

  constructor(options: LinkOptions, lease: Lease, askedAt: number) {
    this.#options = options;
    this.#lease = lease;
    this.#clock = new LeaseClock(lease, askedAt);
    this.#armFence();
  }

  /** Its reason is the controller's error, if that ended the session. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  get isInTouch(): boolean {
    return this.#reconnection === undefined;
  }

  get graceMs(): number {
    return this.#lease.graceMs;
  }

  /** How long the heartbeat may be put off, and an outage still be noticed in time. */
  get watchDelayMsMax(): number {
    return Math.min(pauseMsMin, this.#clock.retryPauseMsMax);
  }

  /** The heartbeat. It tries until it is answered, and rejects only once the link is closed. */
  async watch(request: Omit<WatchRequest, 'session'>): Promise<WatchAnswer> {
    const answer = await this.#retry(async () => {
      const askedAt = performance.now();
      try {
        return await this.renewing<WatchAnswer>('watch', request, this.#clock.callTimeoutMs);
      } catch (error) {
        // An outage that comes after the lease has ended cannot bring back the tasks, nor vouch for new ones.
        if (isOutage(error) && askedAt < this.#clock.endsAt) this.#clock.noteOutage(askedAt, performance.now());
        this.#armFence();
        this.#loseTouch(error);
        throw error;
      }
    });
    if (this.#reconnection) this.#options.log('in touch with the controller again');
    this.#reconnection?.finish();
    this.#reconnection = undefined;
    this.pollMs = answer.pollMs;
    return answer;
  }

  /**
   * Tries until it works, fails with one of the `hopeless` statuses, or the link is closed. While the heartbeat fails
   * it waits, so that a controller in trouble gets one call from each host and not one for each of its jobs.
   */
  persist<Result>(attempt: () => Promise<Result>, hopeless: readonly number[] = []): Promise<Result> {
    let complaint = '';
    return this.#retry(async () => {
      await this.#reconnection?.done;
      this.closed.throwIfAborted();
      return attempt().catch((error) => {
        const text = describeError(error);
        const isNews = text !== complaint && ![...hopeless, ...finalStatuses].includes(statusOf(error) ?? 0);
        if (isNews && this.isInTouch && !this.closed.aborted) this.#options.log(`${text}; trying again`);
        complaint = text;
        throw error;
      });
    }, hopeless);
  }

  call<Answer>(route: string, body: object, timeoutMs?: number): Promise<Answer> {
    return this.#options.call(route, { ...body, session: this.#options.session }, timeoutMs);
  }

  /** A call whose answer renews the lease. */
  async renewing<Answer extends Lease>(route: string, body: object, timeoutMs?: number): Promise<Answer> {
    const askedAt = performance.now();
    const answer = await this.call<Answer>(route, body, timeoutMs);
    // After a freeze the guard may have killed the tasks, which must then count as lost whatever this answer says.
    this.checkLease();
    this.#lease = answer;
    this.#clock.renew(answer, askedAt);
    this.#armFence();
    return answer;
  }

  /** False once the lease has ended, in which case the tasks are being stopped. */
  checkLease(): boolean {
    if (performance.now() < this.#clock.endsAt) return true;
    this.#options.onLeaseEnded(this.#lease.fenceGraceMs);
    return false;
  }

  close(reason?: unknown): void {
    this.#closing.abort(reason);
    this.#reconnection?.finish();
    clearTimeout(this.#fence);
  }

  #retry<Result>(attempt: () => Promise<Result>, hopeless: readonly number[] = []): Promise<Result> {
    const { retryPauseMsMax } = this.#clock;
    // A local controller, which holds `watch` open, costs nothing to ask and should be found as soon as it is back.
    const pauseMsMax = Math.min(retryPauseMsMax, this.pollMs === 0 ? 2 * pauseMsMin : Number.POSITIVE_INFINITY);
    return retrying(attempt, {
      pauseMsMin: Math.min(pauseMsMax, Math.max(pauseMsMin, this.pollMs)),
      pauseMsMax,
      signal: this.closed,
      shouldRetry: (error) => {
        const status = statusOf(error) ?? 0;
        if (finalStatuses.includes(status)) this.close(error);
        return !hopeless.includes(status);
      },
    });
  }

  #loseTouch(error: unknown): void {
    if (this.#reconnection || this.closed.aborted || finalStatuses.includes(statusOf(error) ?? 0)) return;
    this.#options.log(`${describeError(error)}; trying again`);
    let finish = (): void => {};
    const done = new Promise<void>((resolve) => {
      finish = resolve;
    });
    this.#reconnection = { done, finish };
  }

  #armFence(): void {
    const { endsAt } = this.#clock;
    if (this.closed.aborted || endsAt <= this.#armedFor) return;
    this.#armedFor = endsAt;
    const leftMs = Math.max(0, endsAt - performance.now());
    this.#options.onLease(leftMs + this.#lease.fenceGraceMs);
    clearTimeout(this.#fence);
    this.#fence = setTimeout(() => {
      this.#options.log('cut off for too long: stopping all tasks, so that they can run elsewhere');
      this.#options.onLeaseEnded(this.#lease.fenceGraceMs);
    }, leftMs);
  }
}
