// Gangs that have waited a minute, or have preempted, are served by seniority before ordinary scheduling.

import { accountWithoutRoom, hasHeadroom, mayStart } from '../limits/gates.ts';
import { chooseGroup } from '../limits/tracking.ts';
import type { Partition } from '../partition.ts';
import { type Gang, hasPaid, type Roster } from './gang.ts';
import { dropHold } from './holds.ts';
import { planGang } from './placement.ts';
import { areQuotasOverbooked, nodesOf, quotasCouldHold, restsOnGuarantee } from './precedence.ts';
import { SeniorityWalk } from './seniority-walk.ts';
import { Survey } from './survey.ts';

/** Who else would fail as a gang has, if its turn changed nothing: junior peers, all or only its owner's, or nobody. */
type Lesson = 'peers' | 'owner' | 'nobody';

export function isHoldPhaseDue(partition: Partition): boolean {
  const { agenda, holds } = partition;
  if (agenda.gangsToCheck.size > 0) {
    agenda.holdsAreStale ||= ![...agenda.gangsToCheck].every(needsNoTurn);
    agenda.gangsToCheck.clear();
  }
  return agenda.holdsAreStale && agenda.overdue.size + holds.size > 0;
}

/** True only if its own turn would change nothing, and its hold costs no other gang its own. */
function needsNoTurn(gang: Gang): boolean {
  const { roster, application } = gang;
  if (!roster || !hasPaid(roster) || !mayRun(roster) || areQuotasOverbooked(application)) return false;
  const hasNodesToItself = [...nodesOf(gang)].every(({ reservations }) => reservations.length === 0);
  return hasNodesToItself && new Survey(application.partition).stillSuits(roster) && !planGang(roster);
}

function mayRun({ leader, members }: Roster): boolean {
  return mayStart(leader.application) && !members.some((member) => member.awaitsPlaceholder);
}

export function runHoldPhase(partition: Partition): void {
  const { agenda } = partition;
  agenda.holdsAreStale = false;
  agenda.holdsRestOnGuarantee = false;
  const survey = new Survey(partition);
  const walk = new SeniorityWalk(agenda.holders, agenda.overdue);
  for (const roster of walk) {
    const before = agenda.decisions;
    const lesson = serve(roster, survey);
    agenda.work += 0.1 + roster.members.length / 20;
    if (agenda.decisions !== before) {
      walk.recall();
      survey.forgetObstacles();
    } else if (lesson === 'peers') walk.passOverPeers();
    else if (lesson === 'owner') walk.passOverOwner();
  }
}

function serve(roster: Roster, survey: Survey): Lesson {
  const { leader, need } = roster;
  const { application } = leader;
  const gang = leader.gang as Gang;
  chooseGroup(application);
  const isReady = mayRun(roster);
  const isWithinLimits = isReady && !accountWithoutRoom(application, need);
  const hasRoom = isWithinLimits && hasHeadroom(application.queue, need);
  const obstacle = hasRoom ? survey.placeUnlessObstacle(roster) : 'quota';
  if (obstacle === undefined) return 'nobody';
  const isViable = isReady && (hasPaid(roster) || quotasCouldHold(leader, need));
  if (gang.holdingMembers > 0 && !(isViable && survey.stillSuits(roster))) dropHold(gang);
  const hasKeptHold = gang.holdingMembers > 0;
  if (isViable && !hasKeptHold && application.partition.agenda.overdue.hasGang(gang)) survey.hold(roster);
  survey.clearWayFor(gang);
  gang.isHoldSound = hasKeptHold;
  application.partition.agenda.holdsRestOnGuarantee ||= hasKeptHold && restsOnGuarantee(roster);
  if (!isReady) return 'nobody';
  // What holds keep from it may be its user's or its group's quota, which its peers need not share.
  const mayBeItsLimits = application.limited.length > 0 && (!isWithinLimits || !isViable || obstacle === 'holds');
  return mayBeItsLimits ? 'owner' : 'peers';
}
