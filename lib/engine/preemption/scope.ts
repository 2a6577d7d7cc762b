import type { Ask } from '../applications/ask.ts';
import type { Gang } from '../gangs/gang.ts';
import type { Queue } from '../queues/queue.ts';
import { at, type Vector } from '../resources/vector.ts';
import { isTakeable, type Trial, type Unit, unitOf } from './trial.ts';

/** Whom an ask may evict for its queue's guarantee: fences, priorities and the guarantees of others. */
export class Scope {
  readonly leaf: Queue;
  /** Victims come from under this queue. */
  readonly top: Queue;
  /** Equal for asks that have the same candidates. */
  readonly key: string;
  readonly #need: Vector;
  readonly #priority: number;
  /** The queues whose guarantees entitle the ask: its leaf if that has one, or else every ancestor that has. */
  readonly #sponsors: readonly Queue[];
  readonly #thresholds = new Map<Queue, number>();
  readonly #guardians = new Map<Queue, Queue | undefined>();
  readonly #gangs = new Map<Gang, Unit | undefined>();

  constructor(ask: Ask, need: Vector) {
    const leaf = ask.application.queue;
    this.leaf = leaf;
    this.#need = need;
    this.#priority = ask.priority;
    this.#sponsors = leaf.guaranteed ? [leaf] : leaf.lineage.filter((queue) => queue.guaranteed);
    this.top = leaf.lineage.find((queue) => confines(queue, need)) ?? leaf.partition.root;
    this.key = [leaf.serial, this.top.serial, ask.priority, need.map(Math.sign).join('')].join();
  }

  /** Whether the ask stays within its guarantee once the trial's victims have gone. */
  isEntitled(trial: Trial): boolean {
    return this.#sponsors.every((queue) => this.#isCoveredBy(queue, trial));
  }

  /** Whether evictions in the leaf would bring the ask nearer to being entitled. */
  helpsEntitlement(leaf: Queue, trial: Trial): boolean {
    return this.#sponsors.some((queue) => leaf.isWithin(queue) && !this.#isCoveredBy(queue, trial));
  }

  mayYield(leaf: Queue, trial: Trial): boolean {
    return this.#thresholdOf(leaf) >= leaf.priorityFloor && this.#isOver(leaf, trial);
  }

  /** What would go if the allocation did, or undefined if it must stay. */
  victim(ask: Ask, trial: Trial): Unit | undefined {
    const leaf = ask.application.queue;
    const threshold = this.#thresholdOf(leaf);
    if (ask.priority > threshold || !isTakeable(ask) || trial.has(ask) || !this.#isOver(leaf, trial)) return undefined;
    const { gang } = ask;
    if (!gang) {
      const guardian = this.#guardianOf(leaf);
      return guardian && trial.wouldBreakGuarantee(guardian, ask.shape.vector) ? undefined : unitOf(ask);
    }
    // A gang cannot be trimmed, so it goes whole even if that takes its queue below the guarantee.
    if (!this.#gangs.has(gang)) {
      this.#gangs.set(
        gang,
        unitOf(ask, ({ priority }) => priority <= threshold),
      );
    }
    return this.#gangs.get(gang);
  }

  #isCoveredBy(queue: Queue, trial: Trial): boolean {
    const { guaranteed } = queue;
    const covers = (type: number): boolean =>
      at(this.#need, type) === 0 || !guaranteed || at(this.#need, type) <= trial.left(queue, guaranteed, type);
    return guaranteed?.types.every(covers) ?? true;
  }

  /**
   * The queue whose guarantee protects the leaf's work: the nearest that guarantees a type which the ask needs, or
   * failing that any type. An ancestor shared with an ask that has a guarantee of its own protects nobody from it.
   */
  #guardianOf(leaf: Queue): Queue | undefined {
    if (!this.#guardians.has(leaf)) {
      const queues = leaf.lineage.filter(
        (queue) => queue.guaranteed && !(this.leaf.guaranteed && this.leaf.isWithin(queue)),
      );
      const isRelevant = ({ guaranteed }: Queue): boolean =>
        guaranteed?.types.some((type) => at(this.#need, type) > 0) ?? false;
      this.#guardians.set(leaf, queues.find(isRelevant) ?? queues[0]);
    }
    return this.#guardians.get(leaf);
  }

  /** Whether the leaf uses more than it is guaranteed, in a type that the ask needs. */
  #isOver(leaf: Queue, trial: Trial): boolean {
    const guardian = this.#guardianOf(leaf);
    const guaranteed = guardian?.guaranteed;
    if (!guardian || !guaranteed) return true;
    return guaranteed.types.some((type) => at(this.#need, type) > 0 && trial.left(guardian, guaranteed, type) < 0);
  }

  #thresholdOf(leaf: Queue): number {
    let threshold = this.#thresholds.get(leaf);
    if (threshold === undefined) {
      const isOut = leaf === this.leaf || !leaf.isWithin(this.top) || leaf.settings.preemptionPolicy === 'disabled';
      threshold = isOut ? -Infinity : priorityThreshold(this.leaf, this.#priority, leaf);
      this.#thresholds.set(leaf, threshold);
    }
    return threshold;
  }
}

/** A fence keeps the ask in, and so does a max on or above the queue that the ask would take it past. */
function confines(queue: Queue, need: Vector): boolean {
  if (queue.settings.preemptionPolicy === 'fence') return true;
  return queue.lineage.some(({ max }) =>
    max?.types.some((type) => at(need, type) > max.total.minus(queue.allocated, type)),
  );
}

/** The highest priority that an ask may evict in `victims`. Only queues below their common ancestor count. */
function priorityThreshold(own: Queue, priority: number, victims: Queue): number {
  let threshold = priority;
  for (const queue of own.lineage) {
    if (victims.isWithin(queue)) break;
    threshold = (queue.settings.priorityFence ? 0 : threshold) + queue.settings.priorityOffset;
  }
  let isOpen = false;
  for (const { settings } of victims.lineage.filter((queue) => !own.isWithin(queue)).reverse()) {
    if (!settings.priorityFence) threshold -= settings.priorityOffset;
    else if (settings.priorityOffset > threshold) return -Infinity;
    else isOpen = true;
  }
  return isOpen ? Number.MAX_VALUE : threshold;
}
