import { ConflictError } from '../store/format.ts';
import type { Head } from '../store/head.ts';
import { Lease, leaseEnd } from '../store/lease.ts';
import type { KeepAlive } from '../store/replica.ts';
import { type ClusterLink, type Heads, lanes } from './cluster-link.ts';
import {
  dueAt,
  isLarge,
  lanesBehind,
  needsCycle,
  owesMessages,
  owesOverdueMessages,
  sendGraceMs,
} from './cluster-status.ts';
import { compact, snapshotSlack } from './compaction.ts';
import { overviewDueAt, writeOverview } from './overview.ts';
import { Dispatcher } from './sending/dispatcher.ts';
import type { StateMemory } from './state/state-memory.ts';
import { StateWriter } from './state/state-writer.ts';
import { needsTimer, sendWake, setTimer, type Wake } from './wakes.ts';

const failedAttemptsBeforeIsolating = 2;
const busySlices = 3;

/** One invocation's work on one cluster. */
export class Cycle {
  readonly #link: ClusterLink;
  readonly #memory: StateMemory;
  readonly #stopAt: number;
  readonly #wake: Wake;
  readonly #dispatcher: Dispatcher;
  #placements = 0;

  constructor(link: ClusterLink, memory: StateMemory, wake: Wake, stopAt: number) {
    this.#link = link;
    this.#memory = memory;
    this.#wake = wake;
    this.#stopAt = stopAt;
    this.#dispatcher = new Dispatcher(link, stopAt);
  }

  async run(): Promise<void> {
    const { rmID, runtime } = this.#link;
    let done = false;
    try {
      await this.#runWhileDue();
      done = true;
    } catch (error) {
      // Whoever took the lease from us has the work now.
      done = error instanceof ConflictError;
      if (done) return;
      runtime.telemetry.measure(rmID, { CycleFailures: 1 });
      throw error;
    } finally {
      if (this.#placements > 0) runtime.telemetry.measure(rmID, { Placements: this.#placements });
      const sent = await this.#dispatcher.finish();
      // A wake that fails is delivered again. If each delivery sent a retry as well, wakes would multiply.
      if ((!done || !sent) && !this.#wake.retry && !this.#wake.redelivered) {
        await sendWake(this.#link, { at: this.#link.now() + runtime.tuning.retryMs, retry: true }).catch(
          () => undefined,
        );
      }
    }
  }

  async #runWhileDue(): Promise<void> {
    const link = this.#link;
    let heads = await link.readHeads();
    if (!needsCycle(heads, link.now()) && !this.#mustSend(heads)) {
      if (needsTimer(link, heads.state, dueAt(heads), this.#wake)) await setTimer(link, dueAt(heads));
      return;
    }
    do {
      if (leaseEnd(heads.state) > link.now()) return this.#leaveToHolder(heads.state);
      const lease = new Lease(link.streams.state, heads.state, link.runtime.tuning.leaseMs);
      const state = await lease.take(heads.state);
      if (!state) return;
      try {
        await this.#workUnderLease(lease, { ...heads, state });
      } catch (error) {
        // Giving the lease up also shows that the work did not kill us.
        await lease.release().catch(() => undefined);
        throw error;
      }
      if (link.now() >= this.#stopAt) return sendWake(link);
      // A handler that committed just before the release saw a live lease, and sent no wake.
      heads = await link.readHeads();
    } while (needsCycle(heads, link.now()));
  }

  /** Any wake but a timer may come from one who has failed to send. */
  #mustSend(heads: Heads): boolean {
    const { at, retry, redelivered } = this.#wake;
    const isTimer = at !== undefined && !retry && !redelivered;
    return isTimer ? owesOverdueMessages(heads, this.#link.now()) : owesMessages(heads);
  }

  async #workUnderLease(lease: Lease, first: Heads): Promise<void> {
    const link = this.#link;
    const { tuning, ports } = link.runtime;
    const keepAlive = () => lease.keepAlive();
    const isolateFaults = lease.failedAttempts >= failedAttemptsBeforeIsolating;
    const options = { lanes, schedules: true, isolateFaults, commitOptions: () => lease.commitOptions(), keepAlive };
    const writer = new StateWriter(link, this.#memory, first.state, options);
    // What is owed already need not wait for the state to load.
    this.#dispatcher.dispatch('state', first.state);

    let [workedAt, lanesSentAt, slices, lightSlicesInARow] = [-Infinity, link.now(), 0, 0];
    // Either may be what killed the earlier holders.
    let [compactionWorks, overviewWorks] = [!isolateFaults, !isolateFaults];
    for (let heads = first; ; heads = await link.readHeads()) {
      if (!lease.isHeldIn(heads.state)) throw new ConflictError(`another cycle took over ${link.rmID}`);
      const worked = await writer.work(heads);
      this.#placements += writer.placements;
      writer.placements = 0;
      const isFlood = writer.head.weight - heads.state.weight >= tuning.floodWeight;
      if (isFlood) this.#dispatcher.noteFlood();
      this.#dispatcher.dispatch('state', writer.head);
      if (worked) {
        [workedAt, slices] = [link.now(), slices + 1];
        lightSlicesInARow = !isFlood && this.#suitsHandler(heads) ? lightSlicesInARow + 1 : 0;
      }

      // The allocation handler serves a stream of light requests sooner and with fewer calls, but only while no cycle runs.
      const lingerMs = lightSlicesInARow > busySlices ? Math.min(tuning.lingerMs, tuning.pollMs) : tuning.lingerMs;
      const idle = link.now() - workedAt >= lingerMs;
      if (idle || link.now() - lanesSentAt >= sendGraceMs) {
        for (const lane of lanes) this.#dispatcher.dispatch(lane, heads[lane]);
        lanesSentAt = link.now();
      }
      if (link.now() >= this.#stopAt) break;
      // A prompt snapshot pays after a burst. In a trickle it would double the cost of every request.
      const wasBurst = writer.head.weight - first.state.weight >= tuning.snapshotWeightMin / 10;
      const slack = idle && wasBurst ? 1 : snapshotSlack;
      if (compactionWorks)
        compactionWorks = await compact(link, 'state', this.#memory.replica, writer.head, { slack, keepAlive });
      if (overviewWorks) overviewWorks = await this.#refreshOverview(writer, keepAlive);
      // The lease is kept while events go out, or the next cycle would send them as well.
      if (idle && !this.#dispatcher.busy) break;
      await keepAlive();
      // While requests keep coming, the next is probably a resource manager's answer to the last reply, and near.
      const soonMs = slices > busySlices ? Math.max(tuning.pollMs / 5, (link.now() - workedAt) / 3) : Infinity;
      if (!worked) await ports.clock.sleep(Math.ceil(Math.min(soonMs, tuning.pollMs)));
    }

    const next = Math.min(writer.dueAt() ?? Infinity, overviewWorks ? overviewDueAt(link, writer.head) : Infinity);
    const due = next === Infinity ? undefined : next;
    const timer = due !== undefined && needsTimer(link, writer.head, due, this.#wake);
    await lease.release(writer.head, { dueAt: due, ...(timer && { wakeAt: due }) });
    if (timer) await sendWake(link, { at: due });
  }

  #suitsHandler(heads: Heads): boolean {
    return !isLarge(heads.state, this.#link.runtime) && lanesBehind(heads).join() === 'allocation';
  }

  /** Scheduling can go on without it, so a failure is only logged, and gives false. */
  async #refreshOverview(writer: StateWriter, keepAlive: KeepAlive): Promise<boolean> {
    const link = this.#link;
    if (overviewDueAt(link, writer.head) > link.now()) return true;
    try {
      writer.head = await writeOverview(link, this.#memory.replica.model, writer.head, keepAlive);
      return true;
    } catch (error) {
      link.runtime.telemetry.warn('The overview could not be stored, and is left for later', {
        rmID: link.rmID,
        error,
      });
      return false;
    }
  }

  /** The holder will see our work unless it has died, so one more look follows when its lease runs out. */
  async #leaveToHolder(state: Head): Promise<void> {
    if (!this.#wake.retry || this.#wake.redelivered) await sendWake(this.#link, { at: leaseEnd(state), retry: true });
  }
}
