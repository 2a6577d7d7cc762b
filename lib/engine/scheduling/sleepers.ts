import type { Application } from '../applications/application.ts';
import type { Account } from '../limits/account.ts';
import { freeAccountSlots } from '../limits/gates.ts';
import type { Partition } from '../partition.ts';
import type { Queue } from '../queues/queue.ts';
import { hasRoom } from '../resources/bound.ts';
import type { Vector } from '../resources/vector.ts';
import type { Entry } from '../structures/ordered-set.ts';
import { crowdsWithoutRoom } from './account-crowds.ts';
import { Crowd, Crowds, REFUSALS_PER_CROWD } from './crowds.ts';
import { Line, Prospect } from './line.ts';
import { Waitlist } from './waitlist.ts';

export type Sleeper = Line | Application | Queue | Crowd;

/** What has failed, kept out of the agenda until something changes that could help it. */
export class Sleepers {
  readonly crowds = new Crowds();
  readonly #partition: Partition;
  readonly #wantingAnything = new Set<Sleeper>();
  readonly #wantingRoom: Waitlist<Sleeper>;
  readonly #wantingNode: Waitlist<Sleeper>;

  constructor(partition: Partition) {
    this.#partition = partition;
    this.#wantingRoom = new Waitlist(partition.nodeIndex, 'room');
    this.#wantingNode = new Waitlist(partition.nodeIndex, 'reservation');
  }

  /** Until the account's usage falls or, without one, until anything loosens. */
  add(sleeper: Line | Application | Queue, account?: Account): void {
    // What a gang's hold keeps from an ask can also be won by a change in any other queue.
    const bed = account && this.#partition.holds.size === 0 ? bedOf(account) : this.#wantingAnything;
    this.#putToBed(sleeper, bed);
  }

  /** A queue that its own max stops needs no bed: whatever lowers its usage or raises its max lists it again. */
  addQueue(queue: Queue): void {
    const { entry } = queue;
    const needsNoRoom = (entry.flags & (Prospect.firstVisit | Prospect.attention)) !== 0;
    this.add(queue);
    if (!needsNoRoom && !hasRoom(queue.max, queue.allocated, entry.need)) this.forget(queue);
  }

  /** Until a node could take the line's shape or, if it may reserve, could be reserved for it. */
  addForNode(line: Line): void {
    const { shape, application } = line.head;
    const mayReserve = line.prospect === Prospect.reservation;
    const bed = (mayReserve ? this.#wantingNode : this.#wantingRoom).bedFor(shape);
    line.owner.sleep(line, bed);
    this.#partition.agenda.applicationChanged(application);
    // A held node is refused to some asks and not to others.
    if (++shape.refusals < REFUSALS_PER_CROWD || this.#partition.nodeIndex.mayHoldOnHeld(shape.vector)) return;
    const kind = mayReserve ? 'reservationCrowd' : 'roomCrowd';
    shape[kind] ??= new Crowd(this.crowds);
    shape[kind].sleep(bed);
  }

  addForSlot(application: Application, account: Account | undefined): void {
    this.#putToBed(application, account ? bedOf(account) : this.#wantingAnything);
    if (!account || ++account.refusals < REFUSALS_PER_CROWD || freeAccountSlots(account) > 0) return;
    account.slotCrowd ??= new Crowd(this.crowds);
    account.slotCrowd.sleep(bedOf(account));
  }

  /** The account, if there is one, has no room for `need`. */
  addForRoom(application: Application, account: Account | undefined, need: Vector): void {
    this.add(application, account);
    if (!account || ++account.refusals < REFUSALS_PER_CROWD) return;
    for (const crowd of crowdsWithoutRoom(account, need, this.crowds)) crowd.sleep(bedOf(account));
  }

  /** Call when it is removed: nothing may loosen for a long time. */
  forget(sleeper: Application | Queue): void {
    this.#wantingAnything.delete(sleeper);
  }

  wakeIn({ sleepers }: Account): void {
    if (sleepers !== undefined) this.#wakeAll(sleepers);
  }

  /** Call after anything has loosened. */
  wakeHelped(): void {
    const { nodeIndex, holds } = this.#partition;
    this.#wakeAll(this.#wantingAnything);
    for (const waitlist of [this.#wantingRoom, this.#wantingNode]) {
      for (const sleeper of waitlist.takeHelped()) this.#wake(sleeper);
      if (holds.size === 0) continue;
      for (const sleeper of waitlist.takeFitting((size) => nodeIndex.mayHoldOnHeld(size))) this.#wake(sleeper);
    }
  }

  #putToBed(sleeper: Line | Application | Queue, bed: Set<Sleeper>): void {
    const { agenda } = this.#partition;
    if (sleeper instanceof Line) {
      sleeper.owner.sleep(sleeper, bed);
      agenda.applicationChanged(sleeper.head.application);
      return;
    }
    const entry = sleeper.entry as Entry<unknown>;
    entry.set?.remove(entry);
    bed.add(sleeper);
    const above = isApplication(sleeper) ? sleeper.queue : sleeper.parent;
    if (above) agenda.queueChanged(above);
  }

  #wakeAll(bed: Set<Sleeper>): void {
    if (bed.size === 0) return;
    for (const sleeper of bed) this.#wake(sleeper);
    bed.clear();
  }

  #wake(sleeper: Sleeper): void {
    const { agenda } = this.#partition;
    if (sleeper instanceof Line) {
      sleeper.owner.wake(sleeper);
      agenda.applicationChanged(sleeper.head.application);
    } else if (sleeper instanceof Crowd) {
      sleeper.wake();
    } else if (isApplication(sleeper)) {
      agenda.applicationChanged(sleeper);
    } else {
      agenda.queueChanged(sleeper);
    }
  }
}

function isApplication(sleeper: Application | Queue): sleeper is Application {
  return 'lines' in sleeper;
}

function bedOf(account: Account): Set<Sleeper> {
  account.sleepers ??= new Set();
  return account.sleepers;
}
