// A made-up day: bursts of CPU sweeps, single-GPU experiments and training gangs, with quiet hours between.
import type { StringMap } from '../../lib/protocol/values.ts';

export interface Job {
  readonly id: string;
  readonly queue: string;
  readonly arrivesAtSeconds: number;
  readonly runsForSeconds: number;
  readonly tasks: number;
  /** Of one task, in the units of `queues.yaml`. */
  readonly resource: Readonly<Record<string, string | number>>;
  readonly tags: StringMap;
}

/** Whole numbers from `least` to `most`, the same ones for the same seed. */
export function seededIntegers(seed: number): (least: number, most: number) => number {
  let state = seed;
  return (least, most) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return least + Math.floor((state / 2 ** 32) * (most - least + 1));
  };
}

const onGpus = { 'fairlead/selector': 'pool=gpu', 'fairlead/tolerations': 'gpu' };

/** One burst in each three hours, in order of arrival. */
export function burstyJobs(seed: number, hours: number): Job[] {
  const between = seededIntegers(seed);
  const kinds = {
    sweep: () => ({ tasks: between(8, 40), minutes: between(3, 15), resource: { vcore: 4, memory: '8Gi' }, tags: {} }),
    experiment: () => ({
      tasks: between(1, 6),
      minutes: between(10, 40),
      resource: { gpu: 1, vcore: 8, memory: '64Gi' },
      tags: onGpus,
    }),
    training: () => {
      const tasks = between(2, 6);
      const tags = { ...onGpus, 'fairlead/gang': 'workers', 'fairlead/gang-size': String(tasks) };
      return { tasks, minutes: between(20, 60), resource: { gpu: 8, vcore: 64, memory: '512Gi' }, tags };
    },
  };
  const jobs: Job[] = [];
  for (let hour = 0; hour < hours; hour += 3) {
    const burstAt = hour * 3600 + between(0, 1800);
    const counts = { sweep: between(2, 8), experiment: between(3, 10), training: between(1, 4) };
    for (const kind of ['sweep', 'experiment', 'training'] as const) {
      for (let made = 0; made < counts[kind]; made++) {
        const { minutes, ...shape } = kinds[kind]();
        const arrivesAtSeconds = burstAt + between(0, 1200);
        jobs.push({
          id: `${kind}-${jobs.length}`,
          queue: `root.${kind}`,
          arrivesAtSeconds,
          runsForSeconds: minutes * 60,
          ...shape,
        });
      }
    }
  }
  return jobs.sort((a, b) => a.arrivesAtSeconds - b.arrivesAtSeconds);
}
