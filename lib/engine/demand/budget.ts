import type { Application } from '../applications/application.ts';
import type { Ask } from '../applications/ask.ts';
import type { Account } from '../limits/account.ts';
import type { Queue } from '../queues/queue.ts';
import type { Bound } from '../resources/bound.ts';
import { at, type Vector } from '../resources/vector.ts';

/** A quota, and whose usage counts against it. */
export interface Allowance {
  readonly bound: Bound;
  readonly holder: Queue | Account;
}

/** The quotas above an application. Root's max is none: more machines are exactly what raises it. */
export function allowancesOf(application: Application, accounts: readonly Account[]): Allowance[] {
  const allowances: Allowance[] = [];
  for (const holder of application.queue.lineage)
    if (holder.parent && holder.max) allowances.push({ bound: holder.max, holder });
  for (const holder of accounts)
    if (holder.limit?.resources) allowances.push({ bound: holder.limit.resources, holder });
  return allowances;
}

export function areMet(
  allowances: readonly Allowance[],
  need: Vector,
  spent: (holder: Queue | Account, type: number) => number,
): boolean {
  return allowances.every(({ bound, holder }) =>
    bound.types.every(
      (type) =>
        at(need, type) === 0 || at(need, type) <= bound.total.minus(holder.allocated, type) - spent(holder, type),
    ),
  );
}

/** What counts together when the ask's turn comes: itself, its whole gang, or nothing if it is not ready to run. */
export function partyOf(ask: Ask): { readonly members: readonly Ask[]; readonly need: Vector } | undefined {
  const { gang } = ask;
  if (!gang || gang.isRunning) return ask.awaitsPlaceholder ? undefined : { members: [ask], need: ask.shape.vector };
  const { roster } = gang;
  return roster?.leader === ask && !roster.members.some((member) => member.awaitsPlaceholder) ? roster : undefined;
}
