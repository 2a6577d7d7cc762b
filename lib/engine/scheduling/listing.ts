// Where a pending ask stands in the agenda. It follows from the ask's record and the time alone, so a restored replica
// lists every ask as the live one does.
import { type Ask, Flag } from '../applications/ask.ts';
import { delays } from '../delays.ts';
import type { Roster } from '../gangs/gang.ts';
import { setMember } from '../structures/collections.ts';
import { Prospect } from './line.ts';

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
  const { application } = ask;
  const { agenda } = application.partition;
  if (ask.line !== undefined) {
    application.lines.remove(ask);
    agenda.applicationChanged(application);
  }
  if (ask.timer !== undefined) ask.timer = agenda.alarms.reset(ask.timer, ask, Infinity);
  if (ask.gang !== undefined) agenda.overdueLeaders.delete(ask);
}

/** Call after anything that the ask's prospect depends on has changed. */
export function relist(ask: Ask): void {
  if (ask.status !== 'pending') return;
  const { application, gang } = ask;
  const { agenda, cluster } = application.partition;
  cluster.journal.relisted(ask);
  const roster = gang?.roster;
  const standsForItself = gang === undefined || gang.isRunning;
  const isLeader = roster?.leader === ask && !roster.members.some((member) => member.awaitsPlaceholder);
  if (standsForItself ? ask.awaitsPlaceholder : !isLeader) {
    unlist(ask);
    return;
  }
  const holdsAt = roster ? roster.since + delays.gangHold : Infinity;
  if (gang) setMember(agenda.overdueLeaders, ask, holdsAt <= cluster.now);
  if (holdsAt <= cluster.now) agenda.holdsAreStale = true;
  if (!ask.has(Flag.attempted)) {
    file(ask, ask.has(Flag.overUserLimit) ? Prospect.attention : Prospect.firstVisit);
    if (roster || ask.timer) wakeAt(ask, [holdsAt], Infinity);
    return;
  }
  const preemptionAt = preemptsAt(ask, roster);
  const reservationAt = reservesAt(ask);
  if (roster || preemptionAt <= cluster.now) file(ask, Prospect.attention);
  else if (ask.node !== undefined) file(ask, undefined);
  else if (ask.requiredNode !== undefined && !gang) file(ask, Prospect.attention);
  else file(ask, reservationAt <= cluster.now ? Prospect.reservation : Prospect.placement);
  const isRetry = ask.details.triedAt !== undefined;
  wakeAt(ask, [holdsAt, reservationAt, isRetry ? Infinity : preemptionAt], isRetry ? preemptionAt : Infinity);
}

function file(ask: Ask, prospect: Prospect | undefined): void {
  // A gang's line keeps its prospect as the gang's chances change, so it is made anew, awake.
  if (ask.line?.prospect === prospect && ask.gang === undefined) return;
  const { application } = ask;
  application.lines.remove(ask);
  if (prospect !== undefined) application.lines.add(ask, prospect);
  application.partition.agenda.applicationChanged(application);
}

function wakeAt(ask: Ask, alarms: readonly number[], retry: number): void {
  const { agenda, cluster } = ask.application.partition;
  let alarmAt = Infinity;
  for (const time of alarms) if (time > cluster.now && time < alarmAt) alarmAt = time;
  const retriesFirst = retry > cluster.now && retry < alarmAt;
  const timers = retriesFirst && alarmAt === Infinity ? agenda.retries : agenda.alarms;
  ask.timer = timers.reset(ask.timer, ask, retriesFirst ? retry : alarmAt);
}
