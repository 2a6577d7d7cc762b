import type { Vector } from '../resources/vector.ts';
import { RoomTree } from '../structures/room-tree.ts';
import type { Node } from './node.ts';
import type { NodeOrder } from './node-order.ts';

const UNLISTED = -1;

/** A node's place in one view. A node's listings are chained through `next`. */
export interface Listing {
  readonly view: NodeView;
  readonly node: Node;
  readonly slot: number;
  pool: number;
  isStale: boolean;
  next: Listing | undefined;
}

/**
 * Some nodes, the open ones kept in placement order. They are pooled by the type that each is shortest of: in one tree,
 * a node out of cores beside a node out of memory would look like room for both, and no search could skip them.
 */
export class NodeView {
  readonly members = new Set<Node>();
  readonly #tree = new RoomTree();
  readonly #bySlot: (Node | undefined)[] = [undefined];
  readonly #stale: Listing[] = [];
  readonly #order: NodeOrder;

  constructor(order: NodeOrder) {
    this.#order = order;
  }

  add(node: Node): void {
    const slot = this.#tree.claim(node.sortKey);
    this.#bySlot[slot] = node;
    this.members.add(node);
    node.listings = { view: this, node, slot, pool: UNLISTED, isStale: false, next: node.listings };
    this.markStale(node.listings);
  }

  remove(node: Node): void {
    if (!this.members.delete(node)) return;
    let before: Listing | undefined;
    let listing = node.listings as Listing;
    for (; listing.view !== this; listing = listing.next as Listing) before = listing;
    if (before) before.next = listing.next;
    else node.listings = listing.next;
    this.#unlist(listing);
    this.#tree.release(listing.slot);
    this.#bySlot[listing.slot] = undefined;
  }

  markStale(listing: Listing): void {
    if (listing.isStale) return;
    listing.isStale = true;
    this.#stale.push(listing);
  }

  first(size: Vector, accepts?: (node: Node) => boolean): Node | undefined {
    const tree = this.#freshTree();
    const acceptsSlot = accepts && ((slot: number): boolean => accepts(this.#bySlot[slot] as Node));
    let best = 0;
    for (let pool = 0; pool < tree.roots.length; pool++) {
      const found = tree.find(tree.roots[pool] as number, size, acceptsSlot);
      if (found !== 0 && (best === 0 || tree.precedes(found, best))) best = found;
    }
    return this.#bySlot[best];
  }

  /** The first `count` nodes with room, in placement order. */
  several(size: Vector, count: number, accepts: (node: Node) => boolean): Node[] {
    const tree = this.#freshTree();
    const found: number[] = [];
    for (const root of tree.roots) {
      const enough = found.length + count;
      tree.find(root, size, (slot) => accepts(this.#bySlot[slot] as Node) && found.push(slot) >= enough);
    }
    found.sort((a, b) => (tree.precedes(a, b) ? -1 : 1));
    return found.slice(0, count).map((slot) => this.#bySlot[slot] as Node);
  }

  /** False only if no node has room. It costs no search. */
  mayHold(size: Vector): boolean {
    const tree = this.#freshTree();
    const { roots } = tree;
    for (let pool = 0; pool < roots.length; pool++) if (tree.mayHold(roots[pool] as number, size)) return true;
    return false;
  }

  #freshTree(): RoomTree {
    while (this.#stale.length > 0) {
      const listing = this.#stale.pop() as Listing;
      if (!listing.isStale) continue;
      const { node } = listing;
      this.#unlist(listing);
      if (!node.isOpen) continue;
      listing.pool = scarcestType(node);
      this.#tree.add(listing.slot, listing.pool, this.#order.score(node), node.available);
    }
    return this.#tree;
  }

  #unlist(listing: Listing): void {
    if (listing.pool !== UNLISTED) this.#tree.remove(listing.slot, listing.pool);
    listing.pool = UNLISTED;
    listing.isStale = false;
  }
}

function scarcestType({ available, capacity }: Node): number {
  let scarcest = 0;
  let smallestShare = Infinity;
  for (let type = 0; type < capacity.length; type++) {
    const share = (available[type] as number) / (capacity[type] as number);
    if ((capacity[type] as number) > 0 && share < smallestShare) {
      smallestShare = share;
      scarcest = type;
    }
  }
  return scarcest;
}
