import type { Application } from '../applications/application.ts';
import type { Account } from '../limits/account.ts';
import { freeAccountSlots } from '../limits/gates.ts';
import type { Partition } from '../partition.ts';
import type { Queue } from '../queues/queue.ts';
import { hasRoom } from '../resources/bound.ts';
import { leastOf, type Vector } from '../resources/vector.ts';
import type { Entry } from '../structures/ordered-set.ts';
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
    const { agenda } = this.#partition;
    if (sleeper instanceof Line) {
      sleeper.owner.sleep(sleeper, bed);
      agenda.applicationChanged(sleeper.head.application);
      return;
    }
    const entry = sleeper.entry as Entry<unknown>;
    entry.set?.remove(entry);
    bed.add(sleeper);
    const above = 'lines' in sleeper ? sleeper.queue : sleeper.parent;
    if (above) agenda.queueChanged(above);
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
    shape[kind] ??= this.crowds.found();
    this.crowds.sleep(shape[kind], bed);
  }

  addForSlot(application: Application, account: Account | undefined): void {
    this.add(application, account);
    if (!account || ++account.refusals < REFUSALS_PER_CROWD || freeAccountSlots(account) > 0) return;
    account.slotCrowd ??= this.crowds.found();
    this.crowds.sleep(account.slotCrowd, bedOf(account));
  }

  /** The account, if there is one, has no room for `need`. */
  addForRoom(application: Application, account: Account | undefined, need: Vector): void {
    this.add(application, account);
    if (!account || ++account.refusals < REFUSALS_PER_CROWD) return;
    const floor = leastOf(account.roomCrowd?.floor ?? [...need], [...need]);
    if (hasRoom(account.limit?.resources, account.allocated, floor)) return;
    account.roomCrowd ??= this.crowds.found();
    account.roomCrowd.floor = floor;
    this.crowds.sleep(account.roomCrowd, bedOf(account));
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
      this.crowds.wake(sleeper);
    } else if ('lines' in sleeper) {
      agenda.applicationChanged(sleeper);
    } else {
      agenda.queueChanged(sleeper);
    }
  }
}

function bedOf(account: Account): Set<Sleeper> {
  account.sleepers ??= new Set();
  return account.sleepers;
}
