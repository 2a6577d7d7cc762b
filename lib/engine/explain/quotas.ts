import { formatQuantity } from '../../protocol/quantity.ts';
import type { Application } from '../applications/application.ts';
import type { Account } from '../limits/account.ts';
import { accountWithoutSlot, foreseenAccounts, queueWithoutSlot } from '../limits/gates.ts';
import type { Queue } from '../queues/queue.ts';
import type { Bound } from '../resources/bound.ts';
import type { Total } from '../resources/total.ts';
import { at, type Vector } from '../resources/vector.ts';
import type { Reason } from './explain.ts';

export function slotReason(application: Application): Reason | undefined {
  const queue = queueWithoutSlot(application);
  if (queue) {
    const message = `queue ${queue.path} already runs its maxapplications of ${queue.spec.maxApplications}`;
    return { reason: 'max-applications', message, queue: queue.path };
  }
  const account = accountWithoutSlot(application, foreseenAccounts(application));
  if (!account) return undefined;
  const { kind, name, limit } = account;
  const message = `${kind} ${name} already runs its limit of ${limit?.applications} applications in ${account.queue.path}`;
  return { reason: 'max-applications', message, queue: account.queue.path };
}

interface Quota {
  readonly queue: Queue;
  readonly bound: Bound | undefined;
  readonly used: Total;
  readonly owner: string;
}

export function quotaReason(application: Application, need: Vector): Reason | undefined {
  const accounts = foreseenAccounts(application);
  const limitsOf = (wanted: Account['kind']): Quota[] =>
    accounts
      .filter(({ kind }) => kind === wanted)
      .map(({ queue, limit, allocated, kind, name }) => ({
        queue,
        bound: limit?.resources,
        used: allocated,
        owner: `the limit of ${kind} ${name} in`,
      }));
  const maxima = application.queue.lineage
    .filter((queue) => queue.parent)
    .map((queue) => ({ queue, bound: queue.max, used: queue.allocated, owner: 'the max of' }));
  return (
    shortfall('user-limit', limitsOf('user'), need) ??
    shortfall('group-limit', limitsOf('group'), need) ??
    shortfall('queue-max', maxima, need)
  );
}

/** In the first type that is short, the quota that leaves the least. */
function shortfall(reason: Reason['reason'], quotas: readonly Quota[], need: Vector): Reason | undefined {
  const types = quotas[0]?.queue.partition.cluster.types;
  for (const type of types?.byName.filter((type) => at(need, type) > 0) ?? []) {
    const [worst] = quotas
      .flatMap(({ bound, used, ...quota }) =>
        bound?.types.includes(type) ? { ...quota, shortBy: at(need, type) - bound.total.minus(used, type) } : [],
      )
      .sort((a, b) => b.shortBy - a.shortBy);
    if (!worst || worst.shortBy <= 0) continue;
    const { queue, owner, shortBy } = worst;
    const resource = types?.names[type] ?? '';
    const message = `${owner} queue ${queue.path} is ${formatQuantity(resource, shortBy)} ${resource} short`;
    return { reason, message, queue: queue.path, resource, shortBy };
  }
  return undefined;
}
