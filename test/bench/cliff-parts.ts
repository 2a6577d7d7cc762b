import type { Rig } from './rig.ts';

export const leaf = [{ name: 'a' }];
export const eachUser = (limit: object) => [{ name: 'a', limits: [{ limit: 'each', users: ['*'], ...limit }] }];
export const inLeaf = () => ({ queueName: 'root.a' });
export const machine = (more: object = {}) => ({ schedulableResource: { cores: 32_000, ram: 128_000 }, ...more });
export const scatter = (index: number, range: number) => (Math.imul(index + 1, 0x9e3779b1) >>> 8) % range;
export const preemptive = { preemptionPolicy: { allowPreemptSelf: true, allowPreemptOther: true } };
export const task = { cores: 4000, ram: 8000 };

export function oneAskApplications(rig: Rig, count: number, ask: (index: number) => object = () => ({})) {
  rig.applications(count, inLeaf);
  rig.asks(count, (i) => ({ applicationID: `app-${i}`, resourcePerAlloc: task, ...ask(i) }));
}
