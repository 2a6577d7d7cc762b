/** An item knows its place in the one heap that holds it, so it can be removed in log time. */
export interface Slotted {
  slot: number;
}

/** A binary heap with the item that `compare` puts first on top. */
export class Heap<T extends Slotted> {
  readonly items: T[] = [];
  readonly #compare: (a: T, b: T) => number;

  constructor(compare: (a: T, b: T) => number) {
    this.#compare = compare;
  }

  get top(): T | undefined {
    return this.items[0];
  }

  add(item: T): void {
    this.items.push(item);
    this.#rise(item, this.items.length - 1);
  }

  remove(item: T): void {
    const last = this.items.pop() as T;
    if (last === item) return;
    last.slot = item.slot;
    this.reorder(last);
  }

  /** Call after the item's key has changed. */
  reorder(item: T): void {
    const from = item.slot;
    this.#rise(item, from);
    if (item.slot === from) this.#sink(item, from);
  }

  #rise(item: T, from: number): void {
    let slot = from;
    while (slot > 0) {
      const above = (slot - 1) >> 1;
      const parent = this.items[above] as T;
      if (this.#compare(item, parent) >= 0) break;
      this.#put(parent, slot);
      slot = above;
    }
    this.#put(item, slot);
  }

  #sink(item: T, from: number): void {
    const { items } = this;
    let slot = from;
    for (let below = 2 * slot + 1; below < items.length; below = 2 * slot + 1) {
      if (below + 1 < items.length && this.#compare(items[below + 1] as T, items[below] as T) < 0) below++;
      const child = items[below] as T;
      if (this.#compare(child, item) >= 0) break;
      this.#put(child, slot);
      slot = below;
    }
    this.#put(item, slot);
  }

  #put(item: T, slot: number): void {
    this.items[slot] = item;
    item.slot = slot;
  }
}
