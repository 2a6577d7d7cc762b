import type { Application } from '../applications/application.ts';
import { type Ask, compareAsks } from '../applications/ask.ts';
import { Barriers } from '../gangs/barriers.ts';
import type { Gang } from '../gangs/gang.ts';
import { Holders } from '../gangs/holders.ts';
import { OverdueGangs } from '../gangs/overdue.ts';
import type { Node } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import type { Queue } from '../queues/queue.ts';
import { NOTHING } from '../resources/vector.ts';
import { Alarms } from '../structures/alarms.ts';
import type { Entry, OrderedSet } from '../structures/ordered-set.ts';
import { Timers } from '../structures/timers.ts';
import { accountCrowdOf } from './account-crowds.ts';
import { CROWD_FLAGS, enrol, UNCROWDED } from './crowds.ts';
import { Prospect } from './line.ts';
import { relist } from './listing.ts';
import { rankApplication, rankQueue, standFor } from './orders.ts';
import { ReservedAgenda } from './reserved-agenda.ts';
import type { ReservedOrder } from './reserved-order.ts';
import { Sleepers } from './sleepers.ts';

/** An agenda flag beside the prospects: the application is not known to be held by a queue's `maxapplications`. */
export const UNGATED = 8;

/**
 * What is worth trying, in the order in which to try it: queues under each parent, applications in each leaf, lines of
 * asks in each application. What fails is put to sleep until something changes that could help it. The agenda only
 * saves work; waking everything at any moment would change no decision.
 */
export class Agenda {
  readonly alarms = new Alarms<Ask>();
  /** Repeats of failed preemptions, which are worth a cycle of their own only after a change. */
  readonly retries = new Alarms<Ask>();
  readonly backoffs = new Timers<Application>(({ serial }) => serial);
  readonly overdue = new OverdueGangs();
  readonly holders = new Holders();
  readonly barriers = new Barriers();
  readonly swapsDue = new Set<Application>();
  readonly swapsBlocked = new Set<Application>();
  readonly reserved: ReservedAgenda;
  readonly sleepers: Sleepers;
  reservationsAreStale = false;
  holdsAreStale = false;
  /** Some hold may have its quota only while a guarantee has room, which any placement could end. */
  holdsRestOnGuarantee = false;
  /** Gangs whose hold, slot or placeholders have changed, which may call for the hold phase although nothing has loosened. */
  readonly gangsToCheck = new Set<Gang>();
  /** Rises with every change to what is placed, reserved or being released. */
  decisions = 0;
  /** How many of those began or ended an ask's own reservation. */
  reservationChanges = 0;
  /** Effort spent, in units of about one decision. Any fraction will do at first: V8 then never has to widen the field. */
  work = 0.5;

  readonly #partition: Partition;
  readonly #staleApplications: Application[] = [];
  readonly #staleGangs = new Set<Gang>();
  #sharesAreStale = false;
  #isLoosened = false;

  constructor(partition: Partition) {
    this.#partition = partition;
    this.sleepers = new Sleepers(partition);
    this.reserved = new ReservedAgenda(partition.nodeIndex);
  }

  applicationChanged(application: Application): void {
    if (application.isStale) return;
    application.isStale = true;
    this.#staleApplications.push(application);
  }

  queueChanged(from: Queue): void {
    for (let queue: Queue | undefined = from; queue !== undefined && !queue.isStale; queue = queue.parent) {
      queue.isStale = true;
      queue.parent?.staleChildren.push(queue);
    }
  }

  gangChanged(gang: Gang): void {
    this.#staleGangs.add(gang);
  }

  /** A hold gives nobody else anything, so it wakes nobody. */
  holdTaken(gang: Gang): void {
    this.gangsToCheck.add(gang);
    this.barriers.clear();
  }

  /** Root's max has moved, and with it any queue's share. */
  sharesChanged(): void {
    this.#sharesAreStale = true;
  }

  roomChanged(node: Node, grew: boolean): void {
    this.reserved.nodeChanged(node);
    if (node.heldBy !== undefined) node.heldBy.isHoldSound = false;
    if (grew) this.loosen();
  }

  /** Room, quota or a slot has come free somewhere. */
  loosen(): void {
    this.#isLoosened = true;
    this.reservationsAreStale = true;
    this.holdsAreStale = true;
    if (this.swapsBlocked.size === 0) return;
    for (const application of this.swapsBlocked) this.swapsDue.add(application);
    this.swapsBlocked.clear();
  }

  /** Brings back whatever the changes since the last call may have helped. */
  wakeHelped(): void {
    if (!this.#isLoosened) return;
    this.#isLoosened = false;
    this.barriers.clear();
    this.sleepers.wakeHelped();
  }

  /** Lists again what time alone has changed. */
  catchUp(now: number): void {
    for (const alarms of [this.alarms, this.retries]) {
      for (let due = alarms.takeDue(now); due !== undefined; due = alarms.takeDue(now)) {
        // Lines are cheapest to fill in order.
        for (const ask of due.toSorted(compareAsks)) relist(ask);
      }
    }
    for (let timer = this.backoffs.next; timer !== undefined && timer.at <= now; timer = this.backoffs.next) {
      this.#partition.cluster.journal.relisted(timer.subject);
      timer.subject.backoffTimer = this.backoffs.reset(timer, timer.subject, Infinity);
      this.applicationChanged(timer.subject);
    }
  }

  /** Puts every order right again. */
  refresh(): void {
    if (this.#staleGangs.size > 0) this.#refreshGangs();
    if (this.#sharesAreStale) this.#refreshShares();
    const stale = this.#staleApplications;
    while (stale.length > 0) this.#refreshApplication(stale.pop() as Application);
    const { root } = this.#partition;
    if (root.isStale) refreshQueue(root, this.reserved.order);
  }

  /** Until they are refreshed, the orders hold on to all that has changed. */
  forgetRemoved(): void {
    this.refresh();
    this.reserved.order.refresh();
    this.holders.refresh();
    this.holdsAreStale ||= this.gangsToCheck.size > 0;
    this.gangsToCheck.clear();
  }

  #refreshGangs(): void {
    for (const gang of this.#staleGangs) for (const member of gang.waiting) relist(member);
    this.#staleGangs.clear();
  }

  #refreshShares(): void {
    this.#sharesAreStale = false;
    for (const queue of this.#partition.queues.values()) {
      queue.shareDivisors = NOTHING;
      this.queueChanged(queue);
    }
  }

  #refreshApplication(application: Application): void {
    const { entry, queue } = application;
    application.isStale = false;
    rankApplication(application);
    this.reserved.order.applicationMoved(application);
    const { state, newcomers } = application;
    const lines = application.lines?.order.root;
    if ((lines === undefined && newcomers.isEmpty) || state === 'Resuming' || application.backoffTimer !== undefined) {
      entry.set?.remove(entry);
      enrol(application, undefined);
    } else {
      entry.need = lines === undefined ? NOTHING : lines.least;
      entry.flags = flagsOf(application, lines?.anyFlags ?? 0);
      enlist(queue.applicationOrder, entry);
    }
    this.queueChanged(queue);
  }
}

/** Also puts it in the crowd that its flags name. */
function flagsOf(application: Application, ofLines: number): number {
  const { newcomers, state, limited } = application;
  const isGated = state === 'Accepted' && application.progress.heldBack === 'queue';
  const flags = ofLines | (newcomers.isEmpty ? 0 : Prospect.firstVisit | UNCROWDED) | (isGated ? 0 : UNGATED);
  const crowd = limited.length === 0 ? undefined : accountCrowdOf(application, application.entry.need);
  const crowdFlag = enrol(application, crowd);
  return crowd === undefined ? flags : (flags & ~CROWD_FLAGS) | crowdFlag;
}

function enlist<T>(order: OrderedSet<T>, entry: Entry<T>): void {
  if (entry.set === undefined) order.add(entry);
  else order.update(entry);
}

function refreshQueue(queue: Queue, follower: ReservedOrder): void {
  const { staleChildren, childOrder } = queue;
  queue.isStale = false;
  // Ties between queues read live totals, so every queue whose totals have moved must be out before any goes back.
  for (let index = 0; index < staleChildren.length; index++) {
    const { entry } = staleChildren[index] as Queue;
    entry.set?.remove(entry);
  }
  while (staleChildren.length > 0) {
    const child = staleChildren.pop() as Queue;
    refreshQueue(child, follower);
    rankQueue(child);
    follower.queueMoved(child);
    if (standFor(child.entry, child.applicationOrder.root, child.childOrder.root)) childOrder.add(child.entry);
  }
}
