import type { Shape } from '../resources/shape.ts';
import { fits, type Vector } from '../resources/vector.ts';
import { obtain } from '../structures/collections.ts';
import type { Node } from './node.ts';

interface Size {
  readonly key: string;
  readonly capacity: Vector;
  readonly nodes: Set<Node>;
}

/** The schedulable nodes that nobody has a claim on, by capacity: a fleet has many nodes but few sizes. */
export class OpenNodes {
  /** Reservation candidates, best last, for shapes that have reserved since any node's room last changed. */
  readonly rankings = new Map<Shape, Node[] | undefined>();
  readonly #sizes = new Map<string, Size>();
  readonly #keys = new WeakMap<Vector, string>();
  readonly #sizeOf = new Map<Node, Size>();

  get size(): number {
    return this.#sizeOf.size;
  }

  update(node: Node): void {
    const old = this.#sizeOf.get(node);
    this.#sizeOf.delete(node);
    old?.nodes.delete(node);
    if (old?.nodes.size === 0) this.#sizes.delete(old.key);
    if (!node.isOpen) return;
    const key = obtain(this.#keys, node.capacity, () => node.capacity.join());
    const size = obtain(this.#sizes, key, () => ({ key, capacity: node.capacity, nodes: new Set<Node>() }));
    size.nodes.add(node);
    this.#sizeOf.set(node, size);
    this.roomChanged();
  }

  roomChanged(): void {
    if (this.rankings.size > 0) this.rankings.clear();
  }

  all(): Iterable<Node> {
    return this.#sizeOf.keys();
  }

  *largeEnough(need: Vector): Iterable<ReadonlySet<Node>> {
    for (const { capacity, nodes } of this.#sizes.values()) if (fits(need, capacity)) yield nodes;
  }
}
