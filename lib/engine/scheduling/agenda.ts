import type { Application } from '../applications/application.ts';
import { type Ask, compareAsks } from '../applications/ask.ts';
import type { Gang } from '../gangs/gang.ts';
import { mostHeldRoom } from '../gangs/precedence.ts';
import type { Account } from '../limits/account.ts';
import type { Node } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import type { Queue } from '../queues/queue.ts';
import { NOTHING, type Vector } from '../resources/vector.ts';
import { Alarms } from '../structures/alarms.ts';
import type { Entry, OrderedSet } from '../structures/ordered-set.ts';
import { Timers } from '../structures/timers.ts';
import { Line, Prospect } from './line.ts';
import { relist } from './listing.ts';
import { rankApplication, rankQueue, standFor } from './orders.ts';
import { ReservedAgenda } from './reserved-agenda.ts';
import type { ReservedOrder } from './reserved-order.ts';
import { Waitlist } from './waitlist.ts';

export type Sleeper = Line | Application | Queue;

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
  /** The leaders of the complete gangs that have waited long enough to hold nodes. */
  readonly overdueLeaders = new Set<Ask>();
  readonly swapsDue = new Set<Application>();
  readonly swapsBlocked = new Set<Application>();
  readonly reserved: ReservedAgenda;
  /** No node that a gang holds has more free. Undefined if none is held. */
  heldRoom: Vector | undefined = undefined;
  reservationsAreStale = false;
  holdsAreStale = false;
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
  readonly #sleepers = new Set<Sleeper>();
  readonly #wantingRoom: Waitlist<Line>;
  readonly #wantingNode: Waitlist<Line>;

  constructor(partition: Partition) {
    this.#partition = partition;
    this.#wantingRoom = new Waitlist(partition.nodeIndex, 'room');
    this.#wantingNode = new Waitlist(partition.nodeIndex, 'reservation');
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

  /** Root's max has moved, and with it any queue's share. */
  sharesChanged(): void {
    this.#sharesAreStale = true;
  }

  roomChanged(node: Node, grew: boolean): void {
    this.reserved.roomChanged(node);
    if (grew) this.loosen();
    // Less room frees nothing, but it can spoil a gang's hold.
    else if (node.heldBy !== undefined) this.holdsAreStale = true;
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

  /** Until the account's usage falls or, without one, until anything loosens. */
  sleep(sleeper: Sleeper, account?: Account): void {
    // What a gang's hold keeps from an ask can also be won by a change in any other queue.
    if (!account || this.#partition.holds.size > 0) {
      this.#putToBed(sleeper, this.#sleepers);
      return;
    }
    account.sleepers ??= new Set();
    this.#putToBed(sleeper, account.sleepers);
  }

  /** Until a node could take the line's shape or, if it may reserve, could be reserved for it. */
  sleepForNode(line: Line): void {
    const waitlist = line.prospect === Prospect.reservation ? this.#wantingNode : this.#wantingRoom;
    line.owner.sleep(line, waitlist.bedFor(line.head.shape));
    this.applicationChanged(line.head.application);
  }

  wake(bed: Set<Sleeper> | undefined): void {
    if (bed === undefined || bed.size === 0) return;
    for (const sleeper of bed) {
      if (sleeper instanceof Line) this.#wakeLine(sleeper);
      else if ('lines' in sleeper) this.applicationChanged(sleeper);
      else this.queueChanged(sleeper);
    }
    bed.clear();
  }

  #wakeLine(line: Line): void {
    line.owner.wake(line);
    this.applicationChanged(line.head.application);
  }

  /** Brings back whatever the changes since the last call may have helped. */
  wakeHelped(): void {
    if (this.#isLoosened) this.#wakeHelped();
  }

  #wakeHelped(): void {
    this.#isLoosened = false;
    this.heldRoom = mostHeldRoom(this.#partition);
    this.wake(this.#sleepers);
    for (const waitlist of [this.#wantingRoom, this.#wantingNode]) {
      for (const line of waitlist.takeHelped()) this.#wakeLine(line);
      if (this.heldRoom) for (const line of waitlist.takeFitting(this.heldRoom)) this.#wakeLine(line);
    }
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

  #putToBed(sleeper: Sleeper, bed: Set<Sleeper>): void {
    if (sleeper instanceof Line) {
      sleeper.owner.sleep(sleeper, bed);
      this.applicationChanged(sleeper.head.application);
      return;
    }
    const entry = sleeper.entry as Entry<unknown>;
    entry.set?.remove(entry);
    bed.add(sleeper);
    const above = 'lines' in sleeper ? sleeper.queue : sleeper.parent;
    if (above) this.queueChanged(above);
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
    } else {
      const isGated = state === 'Accepted' && application.progress.heldBack === 'queue';
      entry.need = lines === undefined ? NOTHING : lines.least;
      entry.flags = (lines?.anyFlags ?? 0) | (newcomers.isEmpty ? 0 : Prospect.firstVisit) | (isGated ? 0 : UNGATED);
      enlist(queue.applicationOrder, entry);
    }
    this.queueChanged(queue);
  }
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
