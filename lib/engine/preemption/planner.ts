import type { Ask } from '../applications/ask.ts';
import type { Node } from '../nodes/node.ts';
import type { Queue } from '../queues/queue.ts';
import type { Shape } from '../resources/shape.ts';
import { at, eases, fits, type Vector } from '../resources/vector.ts';
import { obtain } from '../structures/collections.ts';
import type { Scope } from './scope.ts';
import { compareNewestFirst, isTakeable, reluctance, Trial, takeableUnder, type Unit } from './trial.ts';

function compareVictims(a: Ask, b: Ask): number {
  return reluctance(a) - reluctance(b) || compareNewestFirst(a, b);
}

/** Chooses nodes and victims for one ask, or for the members of one gang in turn. */
export class Planner {
  readonly trial = new Trial();
  readonly plan = new Map<Ask, Node>();
  /** How many allocations have been looked at. */
  examined = 0;
  readonly #scope: Scope;
  readonly #need: Vector;

  constructor(scope: Scope, need: Vector) {
    this.#scope = scope;
    this.#need = need;
  }

  /** Gives each ask the node, of those given in id order, that takes the fewest victims. */
  seat(shape: Shape, asks: readonly Ask[], nodes: readonly Node[]): boolean {
    const { trial } = this;
    const size = shape.vector;
    const usable = new Set(nodes.filter((node) => fits(size, node.capacity) && shape.constraint.allows(node)));
    const roomy = [...usable].filter((node) => fits(size, trial.roomOn(node))).reverse();
    let fewest = 1;
    for (const ask of asks) {
      while (roomy.length > 0 && !fits(size, trial.roomOn(roomy.at(-1) as Node))) roomy.pop();
      if (roomy.length === 0) {
        const before = trial.victimCount;
        const units = this.#cheapestEviction(size, usable, fewest);
        if (!units) return false;
        for (const unit of units) trial.evict(unit);
        // The next member is unlikely to do better, so it may stop at the first node that does as well.
        fewest = trial.victimCount - before;
        const vacated = new Set(units.flatMap((unit) => unit.asks.map(({ node }) => node as Node)));
        roomy.push(...[...vacated].filter((node) => usable.has(node) && fits(size, trial.roomOn(node))));
      }
      const node = roomy.at(-1) as Node;
      trial.claim(node, size);
      this.plan.set(ask, node);
    }
    return true;
  }

  /** Adds the victims that the queues' maxima call for, then spares all that are not needed. */
  finish(): boolean {
    const { trial } = this;
    if (!this.#hasHeadroom()) this.#freeHeadroom();
    if (!this.#isEnough()) return false;
    const claimed = new Map<Node, Vector[]>();
    for (const [ask, node] of this.plan) obtain(claimed, node, () => []).push(ask.shape.vector);
    const stillFits = ({ node }: Ask): boolean =>
      claimed
        .get(node as Node)
        ?.every((size) => size.every((n, type) => n === 0 || at(trial.roomOn(node as Node), type) >= 0)) ?? true;
    trial.spareNeedless([...trial.units], (unit) => unit.asks.every(stillFits) && this.#isEnough());
    return trial.victimCount > 0;
  }

  #isEnough(): boolean {
    return this.#hasHeadroom() && this.#scope.isEntitled(this.trial);
  }

  /** Earlier victims still count as allocated: their room is spoken for. */
  #isShort(queue: Queue, type: number): boolean {
    const need = at(this.#need, type);
    const left = (queue.max?.total.minus(queue.allocated, type) ?? Infinity) + this.trial.removedFrom(queue, type);
    return need > 0 && need > left;
  }

  #hasHeadroom(): boolean {
    return !this.#scope.leaf.lineage.some((queue) => queue.max?.types.some((type) => this.#isShort(queue, type)));
  }

  #freeHeadroom(): void {
    const { top, leaf } = this.#scope;
    const { victimsUnder } = leaf.partition.preemptionMemo.open();
    const victims = obtain(victimsUnder, top, () => takeableUnder(top).sort(compareVictims).reverse());
    while (victims.length > 0 && !isTakeable(victims.at(-1) as Ask)) victims.pop();
    for (let index = victims.length - 1; index >= 0; index--) {
      this.examined++;
      const unit = this.#scope.victim(victims[index] as Ask, this.trial);
      const helps = (queue: Queue): boolean | undefined =>
        unit?.leaf.isWithin(queue) &&
        queue.max?.types.some((type) => at(unit.size, type) > 0 && this.#isShort(queue, type));
      if (!unit || !leaf.lineage.some(helps)) continue;
      this.trial.evict(unit);
      if (this.#hasHeadroom()) return;
    }
  }

  #cheapestEviction(size: Vector, nodes: Set<Node>, goodEnough: number): Unit[] | undefined {
    let best: Unit[] | undefined;
    let fewest = Infinity;
    for (const node of nodes) {
      this.examined += node.allocations.length;
      if (best && !this.#mayTakeFewer(node, size, fewest)) continue;
      const units = this.#evictionOn(node, size);
      if (!units) {
        nodes.delete(node);
        continue;
      }
      const count = units.reduce((sum, unit) => sum + unit.asks.length, 0);
      if (count >= fewest) continue;
      best = units;
      fewest = count;
      if (count <= goodEnough) break;
    }
    return best;
  }

  /** False if even the node's largest allocations could not make room in fewer than `count` evictions. */
  #mayTakeFewer(node: Node, size: Vector, count: number): boolean {
    const room = this.trial.roomOn(node);
    return size.every((amount, type) => {
      const shortfall = amount === 0 ? 0 : amount - at(room, type);
      if (shortfall <= 0) return true;
      for (const { shape } of node.allocations) if (at(shape.vector, type) * (count - 1) >= shortfall) return true;
      return false;
    });
  }

  /** The victims that would make room on the node. The trial is left as it was. */
  #evictionOn(node: Node, size: Vector): Unit[] | undefined {
    const { trial } = this;
    const scope = this.#scope;
    const taken: Unit[] = [];
    const candidates = [...node.allocations].filter((ask) => scope.mayYield(ask.application.queue, trial));
    for (const ask of candidates.sort(compareVictims)) {
      const unit = eases(ask.shape.vector, size, trial.roomOn(node)) ? scope.victim(ask, trial) : undefined;
      if (!unit) continue;
      if (!scope.isEntitled(trial) && !scope.helpsEntitlement(unit.leaf, trial)) break;
      trial.evict(unit);
      taken.push(unit);
    }
    const hasRoom = (): boolean => fits(size, trial.roomOn(node));
    const isEnough = taken.length > 0 && hasRoom();
    const needed = isEnough && taken.length > 1 ? trial.spareNeedless(taken, hasRoom) : taken;
    for (const unit of needed) trial.restore(unit);
    return isEnough ? needed : undefined;
  }
}
