import { at, NOTHING, type Vector, zeros } from '../resources/vector.ts';
import { Entry, OrderedSet, type Sieve } from '../structures/ordered-set.ts';
import { compareNodeIds, type Node } from './node.ts';
import type { NodeOrder } from './node-order.ts';

/** A node's place in one view. Its need is its free room negated, so that a subtree's least need is its most room. */
export class Listing extends Entry<Node> {
  readonly view: NodeView;
  isStale = false;

  constructor(node: Node, view: NodeView) {
    super(node);
    this.view = view;
  }
}

class RoomSieve implements Sieve {
  size: Vector = NOTHING;

  admits(negatedRoom: Vector): boolean {
    const { size } = this;
    for (let type = 0; type < size.length; type++) {
      const amount = size[type] as number;
      if (amount > 0 && amount + at(negatedRoom, type) > 0) return false;
    }
    return true;
  }
}

const anyNode = (): boolean => true;

/**
 * Some nodes, the open ones kept in placement order. They are pooled by the type that each is shortest of: in one tree,
 * a node out of cores beside a node out of memory would look like room for both, and no search could skip them.
 */
export class NodeView {
  readonly members = new Set<Node>();
  readonly #pools: (OrderedSet<Node> | undefined)[] = [];
  readonly #stale: Listing[] = [];
  readonly #sieve = new RoomSieve();
  readonly #order: NodeOrder;

  constructor(order: NodeOrder) {
    this.#order = order;
  }

  add(node: Node): void {
    const listing = new Listing(node, this);
    this.members.add(node);
    node.listings.push(listing);
    this.markStale(listing);
  }

  remove(node: Node): void {
    if (!this.members.delete(node)) return;
    const [listing] = node.listings.splice(
      node.listings.findIndex(({ view }) => view === this),
      1,
    ) as [Listing];
    listing.set?.remove(listing);
    listing.isStale = false;
  }

  markStale(listing: Listing): void {
    if (listing.isStale) return;
    listing.isStale = true;
    this.#stale.push(listing);
  }

  first(size: Vector, accepts: (node: Node) => boolean = anyNode): Node | undefined {
    this.#prepare(size);
    let best: Entry<Node> | undefined;
    for (const pool of this.#pools) {
      const found = pool?.find(this.#sieve, accepts);
      if (found && (!best || (found.rank - best.rank || compareNodeIds(found.item, best.item)) < 0)) best = found;
    }
    return best?.item;
  }

  /** The first `count` nodes with room, in placement order. */
  several(size: Vector, count: number, accepts: (node: Node) => boolean): Node[] {
    this.#prepare(size);
    const found: Node[] = [];
    for (const pool of this.#pools) {
      const enough = found.length + count;
      pool?.find(this.#sieve, (node) => accepts(node) && found.push(node) >= enough);
    }
    return found.sort(this.#order.compare).slice(0, count);
  }

  /** False only if no node has room. It costs no search. */
  mayHold(size: Vector): boolean {
    this.#prepare(size);
    for (const pool of this.#pools) if (pool?.root && this.#sieve.admits(pool.root.least)) return true;
    return false;
  }

  #prepare(size: Vector): void {
    this.#sieve.size = size;
    for (let listing = this.#stale.pop(); listing !== undefined; listing = this.#stale.pop()) {
      if (listing.isStale) this.#relist(listing);
    }
  }

  #relist(listing: Listing): void {
    const node = listing.item;
    listing.isStale = false;
    listing.set?.remove(listing);
    if (!node.isOpen) return;
    const { available, capacity } = node;
    const need = listing.need.length === available.length ? (listing.need as number[]) : zeros(available.length);
    let scarcest = 0;
    let smallestShare = Infinity;
    for (let type = 0; type < available.length; type++) {
      const free = available[type] as number;
      need[type] = -free;
      const whole = at(capacity, type);
      if (whole > 0 && free / whole < smallestShare) {
        smallestShare = free / whole;
        scarcest = type;
      }
    }
    listing.need = need;
    listing.rank = this.#order.score(node);
    this.#pools[scarcest] ??= new OrderedSet(compareNodeIds);
    this.#pools[scarcest]?.add(listing);
  }
}
