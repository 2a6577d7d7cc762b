import type { Queue } from '../queues/queue.ts';
import { hasRoom } from '../resources/bound.ts';
import { at, sumOf, type Vector } from '../resources/vector.ts';
import { obtain } from '../structures/collections.ts';

/**
 * What the holds keep from every ask of one leaf, up to some priority, that is not a gang's leader. It never overstates
 * `yieldsTo`.
 */
export class Barrier {
  readonly priority: number;
  /** Some hold may yield to the priority, whatever the ask needs. */
  readonly isOutranked: boolean;
  /** The queue within whose guarantee an ask may take a held node all the same. */
  readonly #guarantor: Queue | undefined;
  readonly #kept: readonly { readonly queue: Queue; readonly quota: Vector }[];

  constructor(leaf: Queue, priority: number) {
    const { holds } = leaf.partition;
    const guarantor = leaf.lineage.find(({ guaranteed }) => guaranteed !== undefined);
    const senior = [...holds].filter(({ roster }) => roster && priority <= roster.leader.priority);
    const firm =
      guarantor && isOwed(guarantor) ? senior.filter((g) => g.application.queue.isWithin(guarantor)) : senior;
    this.priority = priority;
    this.isOutranked = senior.length < holds.size;
    this.#guarantor = firm.length < senior.length ? guarantor : undefined;
    this.#kept = leaf.lineage
      .filter(({ parent, max }) => parent && max)
      .map((queue) => {
        const within = firm.filter(({ application }) => application.queue.isWithin(queue));
        return { queue, quota: sumOf(within.map(({ roster }) => roster?.need ?? [])) };
      });
  }

  narrow(headroom: number[]): void {
    for (const { queue, quota } of this.#kept) {
      for (const type of queue.max?.types ?? []) {
        const left = (queue.max?.total.minus(queue.allocated, type) ?? 0) - at(quota, type);
        headroom[type] = Math.min(at(headroom, type), left);
      }
    }
  }

  /** False only if no held node is to be had for this need, or any larger. */
  mayYieldTo(least: Vector): boolean {
    const queue = this.#guarantor;
    return this.isOutranked || (queue !== undefined && hasRoom(queue.guaranteed, queue.allocated, least));
  }
}

function isOwed({ guaranteed, allocated }: Queue): boolean {
  return guaranteed?.types.some((type) => guaranteed.total.minus(allocated, type) > 0) ?? false;
}

/** Kept until anything loosens. Placements in between only make the holds firmer. */
export class Barriers {
  readonly #byLeaf = new Map<Queue, Map<number, Barrier>>();

  before(leaf: Queue, priority: number): Barrier {
    const byPriority = obtain(this.#byLeaf, leaf, () => new Map<number, Barrier>());
    return obtain(byPriority, priority, () => new Barrier(leaf, priority));
  }

  clear(): void {
    if (this.#byLeaf.size > 0) this.#byLeaf.clear();
  }
}
