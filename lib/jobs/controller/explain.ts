import { formatQuantity } from '../../protocol/quantity.ts';
import type { Amounts } from '../../protocol/values.ts';
import type { HostSummary, JobExplanation } from '../bodies.ts';
import { partitionName } from './cluster.ts';
import type { Controller } from './controller.ts';
import { applicationOf, type Job, summarise } from './job.ts';

type Waits = JobExplanation['waiting'];

const amountOf = (amounts: Amounts, type: string): number => (Object.hasOwn(amounts, type) ? (amounts[type] ?? 0) : 0);
const spell = (type: string, amount: number): string =>
  `${formatQuantity(type, amount)} ${type === 'vcore' ? 'cpu' : type}`;

export async function explain({ hosts, rest }: Controller, job: Job): Promise<JobExplanation> {
  const summary = summarise(job);
  const answer = (waiting: Waits): JobExplanation => ({ job: summary, waiting });
  const starting = (message: string): JobExplanation => answer([{ reason: 'starting', message }]);
  if (summary.tasks.waiting === 0) return answer([]);
  if (!job.admitted) return starting('the scheduler has yet to accept it');
  if (job.tasks.every((task) => task.host !== undefined)) return starting('it has its place, and is about to start');
  const misfit = judgeSize(job, await hosts.list());
  if (misfit.length > 0) return answer(misfit);
  const waits = (await rest.explain(applicationOf(job), partitionName))?.waiting ?? [];
  if (waits.length === 0) return starting('the scheduler is about to consider it');
  return answer(waits.map(({ reason, message }) => ({ reason, message })));
}

/** Whether the job could start even on empty hosts: the scheduler would only say that the cluster is full. */
export function judgeSize(
  job: Pick<Job, 'resources' | 'gang' | 'count'>,
  hosts: readonly Pick<HostSummary, 'resources'>[],
): Waits {
  if (hosts.length === 0) {
    return [{ reason: 'no-hosts', message: 'no host has joined: start `fairlead agent`, or wait for the fleet' }];
  }
  const needs = Object.entries(job.resources);
  const room = hosts.reduce(
    (sum, host) => sum + Math.min(...needs.map(([type, need]) => Math.floor(amountOf(host.resources, type) / need))),
    0,
  );
  const tooLarge = (message: string): Waits => [{ reason: 'too-large', message }];
  if (room >= (job.gang ? job.count : 1)) return [];
  if (room > 0) return tooLarge(`the gang has ${job.count} tasks, and all hosts together have room for ${room}`);
  for (const [type, need] of needs) {
    const most = hosts.reduce((largest, host) => Math.max(largest, amountOf(host.resources, type)), 0);
    if (most >= need) continue;
    const limit = most === 0 ? 'no host has any' : `the largest has ${spell(type, most)}`;
    return tooLarge(`it is larger than any host: a task needs ${spell(type, need)}, and ${limit}`);
  }
  const all = needs.map(([type, need]) => spell(type, need)).join(' and ');
  return tooLarge(`it is larger than any host: none has ${all} at once`);
}
