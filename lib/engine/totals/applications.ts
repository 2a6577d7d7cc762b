// The totals that follow from an application's record.

import { Account } from '../model/account.ts';
import type { Application, EndedApplication } from '../model/application.ts';
import { delays } from '../model/delays.ts';
import type { Sign } from '../model/listener.ts';
import { laidOut, type Progress } from '../model/progress.ts';
import type { Queue } from '../model/queue.ts';
import { setEntry } from '../structures/collections.ts';
import { withEntry, withMember } from '../structures/mostly-empty.ts';
import { countEntity, findLimits, updateSweepable } from './queues.ts';

const ABSENT: Progress = laidOut({ state: 'New', stateLog: [], submittedAt: 0 });

/** The application must have no asks. */
export function countApplication(application: Application, sign: Sign): void {
  const { partition, queue, progress } = application;
  partition.cluster.applicationCount += sign;
  queue.applications = withMember(queue.applications, application, sign > 0);
  setEntry(partition.applications, application.id, countEntity(partition, application, sign));
  if (sign < 0) countProgress(application, progress, ABSENT);
  countInAccounts(application, 'user', application.spec.user, sign);
  if (sign > 0) countProgress(application, ABSENT, progress);
  else partition.listener.applicationRemoved(application);
  updateSweepable(queue);
}

export function adoptProgress(application: Application, progress: Progress): void {
  const before = application.progress;
  application.progress = progress;
  application.state = progress.state;
  countProgress(application, before, progress);
}

function countProgress(application: Application, before: Progress, after: Progress): void {
  const { cluster, claims, listener } = application.partition;
  if (before.state !== after.state || before.isStarting !== after.isStarting) {
    for (const queue of application.queue.lineage) {
      queue.running += Number(after.state === 'Running') - Number(before.state === 'Running');
      if (before.isStarting === after.isStarting) continue;
      queue.starting = withMember(queue.starting, application, after.isStarting === true);
    }
  }
  if (before.trackedGroup !== after.trackedGroup) {
    if (before.trackedGroup) countInAccounts(application, 'group', before.trackedGroup, -1);
    if (after.trackedGroup) countInAccounts(application, 'group', after.trackedGroup, 1);
    for (const { claim } of application.gangs?.values() ?? []) if (claim) claims.keptQuota.changed(claim);
  }
  if (before.isCounted !== after.isCounted) {
    for (const account of application.accounts) countAccountSlot(application, account, after.isCounted ? 1 : -1);
  }
  const timerAt = Math.min(after.completesAt ?? Infinity, after.placeholdersExpireAt ?? Infinity);
  cluster.applicationTimers.set(application, timerAt);
  listener.progressChanged(application, before, after);
}

function countAccountSlot(application: Application, account: Account, sign: Sign): void {
  if (sign > 0) account.running.add(application);
  else if (!account.running.delete(application)) return;
  if (account.limit?.applications) application.partition.listener.accountSlotCounted(application, account, sign);
}

/** Usage follows the application: it is moved into the accounts that it joins, and out of those that it leaves. */
function countInAccounts(application: Application, kind: Account['kind'], name: string, sign: Sign): void {
  const accounts = application.queue.lineage.map((queue) => {
    const account = (kind === 'user' ? queue.users : queue.groups).get(name) ?? openAccount(kind, name, queue);
    account.allocated.addTotal(application.real, sign);
    account.allocated.addTotal(application.held, sign);
    account.signalled.addTotal(application.signalled, sign);
    queue.partition.evictions.countInAccount(application, account, sign);
    countAccountSlot(application, account, application.progress.isCounted ? sign : -1);
    account.applications += sign;
    if (application.realCount > 0) application.partition.forecast.accountChanged(account);
    if (account.applications === 0) listAccount(account, -1);
    return account;
  });
  application.partition.listener.accountsCounted(application, accounts, sign);
  const others = application.accounts.filter((account) => account.kind !== kind);
  application.accounts = sign > 0 ? others.concat(accounts) : others;
  findLimits(application);
}

function openAccount(kind: Account['kind'], name: string, queue: Queue): Account {
  const account = new Account(kind, name, queue);
  listAccount(account, 1);
  return account;
}

function listAccount(account: Account, sign: Sign): void {
  const { kind, name, queue } = account;
  const table = kind === 'user' ? 'users' : 'groups';
  queue[table] = withEntry(queue[table], name, sign > 0 ? account : undefined);
}

export function countEnded(ended: EndedApplication, sign: Sign): void {
  const { partition, serial, spec } = ended;
  const expiresAt = sign > 0 ? spec.endedAt + delays.expiry : Infinity;
  const { expiries, removals } = partition.cluster;
  (spec.isRemoved ? removals : expiries).set(ended, expiresAt);
  const counted = countEntity(partition, ended, sign);
  if (spec.progress.state === 'Rejected') setEntry(partition.rejected, spec.application.id, counted);
  else setEntry(partition.completed, serial, counted);
}
