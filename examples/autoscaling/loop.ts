import { type Pool, plan, pools } from './autoscaler.ts';
import { Cloud, type Task } from './cloud.ts';
import type { Job } from './workload.ts';

export const bootSeconds = 60;
export const stepSeconds = 10;
/** Work that is still not done by then never will be: the fleet is too small for one of its gangs. */
const overtimeSecondsMax = 7 * 86_400;

export interface Outcome {
  readonly tasks: readonly Task[];
  /** For each step, the nodes that were paid for, by pool. */
  readonly fleet: readonly ReadonlyMap<Pool, number>[];
  readonly nodeHours: number;
  /** Hours in which a node ran nothing, the minute in which it started included. */
  readonly idleNodeHours: number;
}

/** Plays the jobs for `hours`, or until they are done. Without a `fixedFleet`, the autoscaler starts from no nodes. */
export async function play(jobs: readonly Job[], hours: number, fixedFleet?: readonly Pool[]): Promise<Outcome> {
  const cloud = new Cloud();
  for (const pool of fixedFleet ?? []) cloud.startMachine(pool, 0);
  const taskCount = jobs.reduce((sum, job) => sum + job.tasks, 0);
  const toCome = [...jobs];
  const fleet: Map<Pool, number>[] = [];
  let [nodeSteps, busySteps] = [0, 0];

  while (cloud.seconds < hours * 3600 || cloud.started.length < taskCount || cloud.running.length > 0) {
    if (cloud.seconds > hours * 3600 + overtimeSecondsMax) throw new Error('some tasks were never placed');
    cloud.advance(stepSeconds);
    while (toCome[0] && toCome[0].arrivesAtSeconds <= cloud.seconds) {
      cloud.submit(toCome[0]);
      toCome.shift();
    }
    if (!fixedFleet) {
      const starting = cloud.machines.filter((machine) => !machine.joined).map((machine) => machine.pool);
      const { start, end } = plan(await cloud.demand(), starting, cloud.nowMs);
      for (const pool of start) cloud.startMachine(pool, bootSeconds);
      for (const nodeID of end) cloud.endMachine(nodeID);
    }
    fleet.push(new Map(pools.map((pool) => [pool, cloud.machines.filter((machine) => machine.pool === pool).length])));
    nodeSteps += cloud.machines.length;
    busySteps += new Set(cloud.running.map((task) => task.nodeID)).size;
  }
  const inHours = (steps: number): number => (steps * stepSeconds) / 3600;
  return { tasks: cloud.started, fleet, nodeHours: inHours(nodeSteps), idleNodeHours: inHours(nodeSteps - busySteps) };
}
