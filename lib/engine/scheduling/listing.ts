// Where a pending ask stands in the agenda. It follows from the ask's record and the time alone, so a restored replica
// lists every ask as the live one does.
import { type Ask, Flag } from '../applications/ask.ts';
import { delays } from '../delays.ts';
import type { Roster } from '../gangs/gang.ts';
import { Lines, Prospect } from './line.ts';

/** When the ask, or the gang that it leads, may next try to preempt. Infinity if it may not. */
export function preemptsAt(ask: Ask, roster: Roster | undefined): number {
  const { partition, queue } = ask.application;
  if (!ask.has(Flag.allowPreemptOther) || !partition.config.preemptionEnabled || ask.awaitsVictims) return Infinity;
  if (roster ? !roster.members.every((m) => m.has(Flag.allowPreemptOther)) : ask.requiredNode !== undefined) {
    return Infinity;
  }
  const oldEnoughAt = (roster?.since ?? ask.createdAt) + queue.settings.preemptionDelayMs;
  return Math.max(oldEnoughAt, (ask.details.triedAt ?? -Infinity) + delays.preemptionRetry);
}

/** When the ask may reserve a node for want of room. Infinity if it may not. */
export function reservesAt(ask: Ask): number {
  const cannot = ask.node !== undefined || ask.gang !== undefined || ask.requiredNode !== undefined;
  return cannot ? Infinity : ask.createdAt + delays.reservation + 1;
}

export function unlist(ask: Ask): void {
  const { agenda } = ask.application.partition;
  file(ask, undefined);
  if (ask.alarm !== undefined) agenda.alarms.set(ask, Infinity);
  if (ask.gang !== undefined) agenda.overdue.delete(ask);
}

/** Call after anything that the ask's prospect depends on has changed. */
export function relist(ask: Ask): void {
  relistAfterMiss(ask);
  const { agenda } = ask.application.partition;
  if (ask.gang !== undefined && agenda.overdue.get(ask)) agenda.holdsAreStale = true;
}

/** A failed turn changes nothing that the hold phase reads, so it calls for no new pass over the overdue gangs. */
export function relistAfterMiss(ask: Ask): void {
  if (ask.status !== 'pending') return;
  const { gang } = ask;
  ask.application.partition.cluster.journal.relisted(ask);
  if (gang !== undefined && !gang.isRunning) listMember(ask, gang.roster);
  else if (ask.awaitsPlaceholder) unlist(ask);
  else list(ask, undefined, Infinity);
}

/** Of a gang that has yet to start, only the leader is listed, and only once all are ready. */
function listMember(ask: Ask, roster: Roster | undefined): void {
  if (roster?.leader !== ask || roster.members.some((member) => member.awaitsPlaceholder)) unlist(ask);
  else list(ask, roster, roster.since + delays.gangHold);
}

function list(ask: Ask, roster: Roster | undefined, holdsAt: number): void {
  const { agenda, cluster } = ask.application.partition;
  const { now } = cluster;
  const isOverdue = roster !== undefined && holdsAt <= now;
  if (isOverdue) agenda.overdue.add(roster);
  else if (ask.gang !== undefined) agenda.overdue.delete(ask);
  let alarmAt = holdsAt > now ? holdsAt : Infinity;
  if (!ask.has(Flag.attempted)) {
    file(ask, ask.has(Flag.overUserLimit) ? Prospect.attention : Prospect.firstVisit);
    agenda.alarms.set(ask, alarmAt);
    return;
  }
  const preemptionAt = preemptsAt(ask, roster);
  const reservationAt = reservesAt(ask);
  // The hold phase tries an overdue gang whenever it could fit, and the reserved phase an ask with a reservation.
  const isTriedElsewhere = roster
    ? isOverdue && roster.members.every((member) => member.has(Flag.attempted))
    : ask.node !== undefined;
  if (preemptionAt <= now || (roster && !isTriedElsewhere)) file(ask, Prospect.attention);
  else if (isTriedElsewhere) file(ask, undefined);
  else if (ask.requiredNode !== undefined && !ask.gang) file(ask, Prospect.attention);
  else file(ask, reservationAt <= now ? Prospect.reservation : Prospect.placement);
  if (reservationAt > now && reservationAt < alarmAt) alarmAt = reservationAt;
  const preemptsFirst = preemptionAt > now && preemptionAt < alarmAt;
  const isOnlyRetry = preemptsFirst && alarmAt === Infinity && ask.details.triedAt !== undefined;
  (isOnlyRetry ? agenda.retries : agenda.alarms).set(ask, preemptsFirst ? preemptionAt : alarmAt);
}

function file(ask: Ask, prospect: Prospect | undefined): void {
  const { application, line } = ask;
  const current = ask.isNewcomer ? Prospect.firstVisit : line?.prospect;
  // A gang's line keeps its prospect as the gang's chances change, so it is made anew, awake.
  if (current === prospect && (line === undefined || ask.gang === undefined)) return;
  if (ask.isNewcomer) application.newcomers.remove(ask);
  else line?.owner.remove(ask);
  ask.isNewcomer = prospect === Prospect.firstVisit;
  if (ask.isNewcomer) {
    application.newcomers.add(ask);
  } else if (prospect !== undefined) {
    application.lines ??= new Lines();
    application.lines.add(ask, prospect);
  }
  application.partition.agenda.applicationChanged(application);
}
