import type { Application } from '../applications/application.ts';
import type { Barrier } from '../gangs/barriers.ts';
import { freeSlots } from '../limits/gates.ts';
import type { Partition } from '../partition.ts';
import type { Queue } from '../queues/queue.ts';
import { narrow } from '../resources/bound.ts';
import { fits, type Vector, zeros } from '../resources/vector.ts';
import type { Sieve } from '../structures/ordered-set.ts';
import { UNGATED } from './agenda.ts';
import { Prospect } from './line.ts';

/** Rules out asks that a visit would leave exactly as they are. It narrows on the way down the queue tree. */
export class Hope implements Sieve {
  userRoom: Vector | undefined = undefined;
  readonly #partition: Partition;
  readonly #headroom: number[];
  #isFull = false;
  #isGateShut = false;
  /** Undefined above the leaves, and while nothing is held. */
  #barrier: Barrier | undefined = undefined;

  constructor(partition: Partition) {
    this.#partition = partition;
    this.#headroom = zeros(partition.cluster.types.names.length);
  }

  reset(): void {
    for (let type = 0; type < this.#headroom.length; type++) this.#headroom[type] = Infinity;
    this.userRoom = undefined;
    this.#isFull = false;
    this.#barrier = undefined;
  }

  /** For the queue's own applications. */
  enter(queue: Queue): void {
    narrow(this.#headroom, queue.max, queue.allocated);
    this.#isFull ||= freeSlots(queue) <= 0;
    this.#isGateShut = this.#isFull;
    if (this.#partition.holds.size > 0 && queue.children.size === 0) this.#meetHolds(queue, queue.innerPriority);
  }

  /** Nothing before the application is admitted. Returns true if that gives the holds more say over the rest. */
  reach({ queue, priority }: Application): boolean {
    const barrier = this.#barrier;
    if (!barrier?.isOutranked || !queue.settings.sortByPriority || priority >= barrier.priority) return false;
    this.#meetHolds(queue, priority);
    return true;
  }

  /** For its children, and for the asks of one application. */
  openGate(): void {
    this.#isGateShut = false;
  }

  admits(least: Vector, flags: number): boolean {
    const { nodeIndex, agenda, holds } = this.#partition;
    if ((this.#isGateShut && (flags & UNGATED) === 0) || (flags & agenda.sleepers.crowds.hopeful) === 0) return false;
    if (flags & Prospect.firstVisit) return true;
    if (this.userRoom !== undefined && !fits(least, this.userRoom)) return false;
    if (flags & Prospect.attention) return true;
    if (!fits(least, this.#headroom)) return false;
    if (nodeIndex.mayHold(least)) return true;
    if (holds.size > 0 && (this.#barrier?.mayYieldTo(least) ?? true) && nodeIndex.mayHoldOnHeld(least)) return true;
    return (flags & Prospect.reservation) !== 0 && nodeIndex.mayReserve(least);
  }

  #meetHolds(leaf: Queue, priority: number): void {
    this.#barrier = this.#partition.agenda.barriers.before(leaf, priority);
    this.#barrier.narrow(this.#headroom);
  }
}
