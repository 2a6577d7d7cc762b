import type { Application } from '../applications/application.ts';
import type { Ask } from '../applications/ask.ts';
import { Account } from '../limits/account.ts';
import type { Queue } from '../queues/queue.ts';
import type { Bound } from '../resources/bound.ts';
import { at, type Vector } from '../resources/vector.ts';

/** A quota, and whose usage counts against it. */
export interface Allowance {
  readonly bound: Bound;
  readonly holder: Queue | Account;
}

/** Root's max is no quota: more machines are exactly what raises it. */
export function allowanceOf(holder: Queue | Account): Allowance | undefined {
  const bound = holder instanceof Account ? holder.limit?.resources : holder.parent && holder.max;
  return bound && { bound, holder };
}

/** The quotas above an application. */
export function allowancesOf(application: Application, accounts: readonly Account[]): Allowance[] {
  const allowances: Allowance[] = [];
  for (const holder of [...application.queue.lineage, ...accounts]) {
    const allowance = allowanceOf(holder);
    if (allowance) allowances.push(allowance);
  }
  return allowances;
}

/** Whether the quota has room for the need beside what is placed and what has been signalled. */
export function hasBudget(allowance: Allowance, need: Vector): boolean {
  return areMet([allowance], need, (holder, type) => holder.signalled.at(type));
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
