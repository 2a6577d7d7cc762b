import { allFinished, inParallel } from '../store/bulk.ts';
import { channels } from '../store/head-item.ts';
import { listClusters } from '../store/registry.ts';
import { ClusterLink, type Heads, type StreamName, streamNames } from './cluster-link.ts';
import {
  countsIn,
  dueAt,
  ingestedFrom,
  lanesBehind,
  memoryShareOf,
  needsCycle,
  owesOverdueMessages,
} from './cluster-status.ts';
import { Cycle } from './cycle.ts';
import type { Runtime } from './runtime.ts';
import { StateMemory } from './state/state-memory.ts';
import { needsTimer, sendWake, setTimer, type Wake } from './wakes.ts';
import { WarmCache } from './warm-cache.ts';

/** Runs cycles, when woken and on the schedule. */
export class CycleService {
  readonly #runtime: Runtime;
  readonly #cache: WarmCache<StateMemory>;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#cache = new WarmCache(
      (rmID) => new StateMemory(runtime, rmID),
      (memory) => memory.memoryShare,
    );
  }

  async wake(wakes: readonly Wake[], stopAt: number): Promise<void> {
    const byCluster = new Map(wakes.map((wake) => [wake.rmID, wake]));
    const run = (wake: Wake) =>
      this.#cache.use(wake.rmID, (memory) =>
        new Cycle(new ClusterLink(this.#runtime, wake.rmID), memory, wake, stopAt).run(),
      );
    await allFinished([...byCluster.values()].map(run));
  }

  /** The fallback for a lost wake: finds from the heads alone each cluster that is due, behind or owes messages. */
  async sweep(stopAt: number): Promise<void> {
    const links = (await listClusters(this.#runtime.ports)).map((rmID) => new ClusterLink(this.#runtime, rmID));
    const deployed = (await ClusterLink.readAllHeads(links)).filter(({ link }) => link.replyQueueUrl !== undefined);
    const now = this.#runtime.ports.clock.now();
    const waiting = deployed.filter(({ heads }) => needsCycle(heads, now) || owesOverdueMessages(heads, now));

    // One cluster runs here. The others get an invocation each, unless the wake queue fails too.
    const here: Wake[] = [];
    await inParallel(deployed, async (cluster) => {
      const { link, heads } = cluster;
      const warn = (error: unknown) =>
        this.#runtime.telemetry.warn('The schedule met an error', { rmID: link.rmID, error });
      await this.#measure(link, heads).catch(warn);
      if (cluster === waiting[0]) here.push({ rmID: link.rmID });
      else if (waiting.includes(cluster)) await sendWake(link).catch(() => here.push({ rmID: link.rmID }));
      else if (needsTimer(link, heads.state, dueAt(heads))) await setTimer(link, dueAt(heads)).catch(warn);
    });
    await this.wake(here, stopAt);
  }

  async #measure(link: ClusterLink, heads: Heads): Promise<void> {
    const now = link.now();
    const ageOf = async (name: StreamName, sequence: number): Promise<number> => {
      const [entry] = await link.streams[name].read(heads[name], sequence, 1);
      return now - (entry?.writtenAt ?? now);
    };
    const stalled = lanesBehind(heads).map((lane) => ageOf(lane, ingestedFrom(lane, heads.state) + 1));
    const unsent = streamNames.flatMap((name) =>
      channels.filter((each) => heads[name].owes(each)).map((each) => ageOf(name, heads[name].cursor(each).sequence)),
    );
    const ages = await allFinished([...stalled, ...unsent]);
    const seconds = (...ms: number[]): number => Math.round(Math.max(0, ...ms) / 1000);
    const counts = countsIn(heads.state);
    this.#runtime.telemetry.measure(link.rmID, {
      PendingAsks: counts.pendingAsks ?? 0,
      Allocations: counts.allocations ?? 0,
      Applications: counts.applications ?? 0,
      Nodes: counts.nodes ?? 0,
      MemoryPercent: Math.floor(100 * memoryShareOf(heads, this.#runtime)),
      StalledSeconds: seconds(now - dueAt(heads), ...ages.slice(0, stalled.length)),
      UnsentSeconds: seconds(...ages.slice(stalled.length)),
    });
  }
}
