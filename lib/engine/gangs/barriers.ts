import type { Queue } from '../queues/queue.ts';
import { at, sumOf, type Vector } from '../resources/vector.ts';
import type { Gang } from './gang.ts';

/** What the holds keep from every ask of one leaf that is not a gang's leader. It never overstates `yieldsTo`. */
class Barrier {
  /** The leaf's highest priority when this was worked out. */
  readonly priority: number;
  /** No held node is to be had. */
  readonly isWhole: boolean;
  readonly #kept: readonly { readonly queue: Queue; readonly quota: Vector }[];

  constructor(leaf: Queue) {
    const { holds } = leaf.partition;
    this.priority = leaf.innerPriority;
    const firm = [...holds].filter((holder) => !this.#mayYield(holder, leaf));
    this.isWhole = firm.length === holds.size;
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

  #mayYield({ roster, application }: Gang, leaf: Queue): boolean {
    if (!roster || this.priority > roster.leader.priority) return true;
    const queue = leaf.lineage.find(({ guaranteed }) => guaranteed !== undefined);
    if (!queue?.guaranteed || application.queue.isWithin(queue)) return false;
    const { types, total } = queue.guaranteed;
    return types.some((type) => total.minus(queue.allocated, type) > 0);
  }
}

/** Kept until anything loosens. Placements in between only make the holds firmer. */
export class Barriers {
  readonly #byLeaf = new Map<Queue, Barrier>();

  before(leaf: Queue): Barrier {
    const known = this.#byLeaf.get(leaf);
    if (known && known.priority >= leaf.innerPriority) return known;
    const barrier = new Barrier(leaf);
    this.#byLeaf.set(leaf, barrier);
    return barrier;
  }

  clear(): void {
    if (this.#byLeaf.size > 0) this.#byLeaf.clear();
  }
}
