import type { Ask } from '../applications/ask.ts';
import type { Node } from '../nodes/node.ts';
import { fits, leastOf, type Vector } from '../resources/vector.ts';

const mayUse = ({ shape }: Ask, node: Node): boolean =>
  fits(shape.vector, node.available) && shape.constraint.allows(node);

/** Reserved asks that have found no room in this phase. Only a node that the phase unreserves can change that. */
export class Homeless {
  readonly #asks = new Set<Ask>();
  #floor: Vector | undefined = undefined;

  add(ask: Ask): void {
    this.#asks.add(ask);
    this.#floor = leastOf(this.#floor ?? ask.shape.vector, ask.shape.vector);
  }

  has(ask: Ask): boolean {
    return this.#asks.has(ask);
  }

  someFit(node: Node): boolean {
    if (this.#floor === undefined || !fits(this.#floor, node.available)) return false;
    for (const ask of this.#asks) if (mayUse(ask, node)) return true;
    return false;
  }

  takeFitting(node: Node): Ask[] {
    const fitting = [...this.#asks].filter((ask) => mayUse(ask, node));
    for (const ask of fitting) this.#asks.delete(ask);
    return fitting;
  }
}
