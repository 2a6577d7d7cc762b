import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { idleMsMax, plan, pools } from '../../examples/autoscaling/autoscaler.ts';
import { bootSeconds, play, stepSeconds } from '../../examples/autoscaling/loop.ts';
import { burstyJobs } from '../../examples/autoscaling/workload.ts';
import { packagePath } from '../../lib/package-root.ts';
import { spawnNode } from '../support/cli.ts';

const [cpu, gpu] = pools;
const sizes = ({ fleet }) => fleet.map((step) => step.get(cpu) + step.get(gpu));

describe('the example autoscaler', () => {
  const shape = { resource: { gpu: 4 }, count: 7, placeable: 2, tolerations: 'gpu' };

  it('counts the room that is free and the nodes that are starting', () => {
    expect(plan({ shapes: [shape], idleNodes: [] }, [gpu, cpu], 0).start).toEqual([gpu, gpu]);
  });

  it('starts nothing for an ask that no pool can run', () => {
    const shapes = [
      { ...shape, tolerations: undefined },
      { ...shape, selector: 'pool=tpu' },
      { ...shape, resource: { gpu: 9 } },
    ];
    expect(plan({ shapes, idleNodes: [] }, [], 0).start).toEqual([]);
  });

  it('ends a node only once it has been idle for a while', () => {
    const idleNodes = [
      { nodeID: 'old', idleSince: 0 },
      { nodeID: 'new', idleSince: 1 },
    ];
    expect(plan({ shapes: [], idleNodes }, [], idleMsMax).end).toEqual(['old']);
  });
});

describe('the closed loop', () => {
  it('gives a gang exactly its nodes, one boot after it arrives', async () => {
    const gang = burstyJobs(1, 3).find((job) => job.id.startsWith('training'));
    const outcome = await play([gang], 3);
    expect(Math.max(...sizes(outcome))).toBe(gang.tasks);
    const startsAt = Math.ceil(gang.arrivesAtSeconds / stepSeconds) * stepSeconds + bootSeconds;
    expect(outcome.tasks.map((task) => task.startedAtSeconds)).toEqual(new Array(gang.tasks).fill(startsAt));
    expect(outcome.idleNodeHours).toBeCloseTo((gang.tasks * (bootSeconds + idleMsMax / 1000)) / 3600, 5);
  });

  it.each([2, 3, 4, 5])('runs every task once, from no nodes back to none (seed %d)', async (seed) => {
    const jobs = burstyJobs(seed, 6);
    const outcome = await play(jobs, 6);
    const keys = jobs.flatMap((job) => Array.from({ length: job.tasks }, (_, task) => `${job.id}-${task}`));
    expect(outcome.tasks.map((task) => task.allocationKey).sort()).toEqual(keys.sort());
    expect([sizes(outcome)[0], sizes(outcome).at(-1)]).toEqual([0, 0]);
    for (const { startedAtSeconds, job } of outcome.tasks) {
      expect(startedAtSeconds - job.arrivesAtSeconds).toBeLessThanOrEqual(3 * (bootSeconds + stepSeconds));
    }
  });

  it('prints the figures that the docs give', { timeout: 300_000 }, async () => {
    const { status, stdout } = await spawnNode(['--import', 'tsx', packagePath('examples/autoscaling/main.ts')]).exited;
    expect([status, stdout]).toEqual([0, expect.stringContaining('Autoscaled')]);
    expect(readFileSync(packagePath('docs/autoscaling.md'), 'utf8')).toContain(stdout.trim());
  });
});
