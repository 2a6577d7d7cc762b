// One step of ordinary scheduling: down the queue tree to the first application with hope, and to its first such ask.
import type { Application } from '../applications/application.ts';
import { type Ask, compareAsks } from '../applications/ask.ts';
import { reportApplication } from '../applications/events.ts';
import { revise } from '../books/changes.ts';
import { accountWithoutRoom, accountWithoutSlot, queueWithoutSlot } from '../limits/gates.ts';
import { chooseGroup } from '../limits/tracking.ts';
import type { Partition } from '../partition.ts';
import type { Queue } from '../queues/queue.ts';
import { narrow, unlimited } from '../resources/bound.ts';
import { attempt } from './attempt.ts';
import type { Hope } from './hope.ts';
import { noteRunnable } from './place.ts';

const TURNS_PER_VISIT = 100;

/** Makes one decision or rules one thing out. Returns false when nothing is left to try. */
export function takeNormalStep(partition: Partition, hope: Hope): boolean {
  const { agenda } = partition;
  agenda.wakeHelped();
  agenda.refresh();
  hope.reset();
  for (let queue: Queue = partition.root; ; ) {
    hope.enter(queue);
    let application = queue.applicationOrder.candidate(hope);
    while (application !== undefined && hope.reach(application)) application = queue.applicationOrder.candidate(hope);
    hope.openGate();
    if (application !== undefined) {
      visit(application, hope);
      return true;
    }
    const child = queue.childOrder.candidate(hope);
    if (child === undefined) {
      if (queue.parent !== undefined) agenda.sleepers.addQueue(queue);
      return queue.parent !== undefined;
    }
    queue = child;
  }
}

function visit(application: Application, hope: Hope): void {
  const { agenda } = application.partition;
  const hasNewAsks = !application.newcomers.isEmpty;
  if (hasNewAsks) chooseGroup(application);
  if (application.state === 'Accepted' && !passesGate(application, hasNewAsks)) return;
  if (application.limited.length > 0) hope.userRoom = userRoomOf(application);
  let ask = nextAsk(application, hope);
  const { need } = application.entry;
  if (ask === undefined) agenda.sleepers.addForRoom(application, accountWithoutRoom(application, need), need);
  // A failure moves nothing in any order, so the next turn would come straight back to this application.
  const before = agenda.decisions;
  for (let turn = 0; ask !== undefined && turn < TURNS_PER_VISIT; turn++) {
    if (ask.isNewcomer && startsBackoff(application)) return;
    attempt(ask);
    if (agenda.decisions !== before) return;
    agenda.work += 0.25;
    ask = nextAsk(application, hope);
  }
}

function nextAsk({ newcomers, lines }: Application, hope: Hope): Ask | undefined {
  const newcomer = newcomers.top;
  const head = lines?.order.candidate(hope)?.head;
  return head === undefined || (newcomer !== undefined && compareAsks(newcomer, head) < 0) ? newcomer : head;
}

function userRoomOf({ partition, limited }: Application): number[] {
  const room = unlimited(partition.cluster.types);
  for (const account of limited) narrow(room, account.limit?.resources, account.allocated);
  return room;
}

/** Events are given only while there are new asks: other visits depend on the agenda, which replicas do not share. */
function passesGate(application: Application, hasNewAsks: boolean): boolean {
  const { agenda } = application.partition;
  const queue = queueWithoutSlot(application);
  const account = queue ? undefined : accountWithoutSlot(application);
  if (!queue && !account) {
    if (hasNewAsks) noteRunnable(application);
    return true;
  }
  if (hasNewAsks && application.progress.heldBack === undefined) {
    revise(application, { heldBack: queue ? 'queue' : 'quota' });
    reportApplication(application, { detail: queue ? 'APP_CANNOTRUN_QUEUE' : 'APP_CANNOTRUN_QUOTA' });
    agenda.refresh();
  }
  agenda.sleepers.addForSlot(application, account);
  return false;
}

/** Only an ask's first miss counts, so each pause is followed by the asks that have not had a turn. */
function startsBackoff(application: Application): boolean {
  const { backoffMisses, backoffDelayMs } = application.queue.settings;
  if (backoffMisses === 0 || (application.progress.misses ?? 0) < backoffMisses) return false;
  revise(application, {
    misses: undefined,
    backoffUntil: application.partition.cluster.now + Math.ceil(backoffDelayMs),
  });
  return true;
}
