import type { Vector } from '../resources/vector.ts';

const LEFT = 0;
const RIGHT = 1;
const PARENT = 2;
const WEIGHT = 3;
const LINKS = 4;
/** Slot 0 stands for no subtree. It has no room, so summing up a subtree needs no test for it. */
const NONE = 0;

/**
 * Treaps of numbered slots, ordered by score and then by key, in which every subtree knows the most room of each type
 * that any of its slots has. Every placement moves a node in one of these, so they live in flat arrays: thousands of
 * nodes then stay in the processor's cache.
 */
export class RoomTree {
  /** One root for each pool. A slot is in at most one. */
  readonly roots: number[] = [];
  readonly #keys: string[] = [''];
  readonly #spare: number[] = [];
  #links = new Int32Array(0);
  /** For each slot: its score, its own room, and its subtree's most room. */
  #figures = new Float64Array(0);
  #width = 0;
  #random = 0x2545f491;

  claim(key: string): number {
    const slot = this.#spare.pop() ?? this.#keys.length;
    this.#keys[slot] = key;
    if (slot * LINKS >= this.#links.length) this.#resize(2 * slot, this.#width);
    this.#random ^= this.#random << 13;
    this.#random ^= this.#random >>> 17;
    this.#random ^= this.#random << 5;
    this.#links[slot * LINKS + WEIGHT] = this.#random;
    return slot;
  }

  /** The slot must be in no pool. */
  release(slot: number): void {
    this.#spare.push(slot);
  }

  precedes(a: number, b: number): boolean {
    const stride = 1 + 2 * this.#width;
    const scoreA = this.#figures[a * stride] as number;
    const scoreB = this.#figures[b * stride] as number;
    return scoreA === scoreB ? (this.#keys[a] as string) < (this.#keys[b] as string) : scoreA < scoreB;
  }

  add(slot: number, pool: number, score: number, room: Vector): void {
    if (room.length > this.#width) this.#resize(this.#links.length / LINKS, room.length);
    while (this.roots.length <= pool) this.roots.push(NONE);
    const links = this.#links;
    const figures = this.#figures;
    const width = this.#width;
    const stride = 1 + 2 * width;
    const own = slot * stride + 1;
    figures[own - 1] = score;
    for (let type = 0; type < width; type++) {
      figures[own + type] = figures[own + width + type] = type < room.length ? (room[type] as number) : 0;
    }
    let parent = NONE;
    let side = LEFT;
    for (let at = this.roots[pool] as number; at !== NONE; at = links[at * LINKS + side] as number) {
      parent = at;
      side = this.precedes(slot, at) ? LEFT : RIGHT;
      for (let type = 0, most = at * stride + 1 + width; type < width; type++, most++) {
        if ((figures[own + type] as number) > (figures[most] as number)) figures[most] = figures[own + type] as number;
      }
    }
    links[slot * LINKS + LEFT] = links[slot * LINKS + RIGHT] = NONE;
    links[slot * LINKS + PARENT] = parent;
    if (parent === NONE) this.roots[pool] = slot;
    else links[parent * LINKS + side] = slot;
    const weight = links[slot * LINKS + WEIGHT] as number;
    while (parent !== NONE && (links[parent * LINKS + WEIGHT] as number) < weight) {
      this.#lift(slot, parent, pool);
      this.#summarize(parent);
      this.#summarize(slot);
      parent = links[slot * LINKS + PARENT] as number;
    }
  }

  remove(slot: number, pool: number): void {
    const links = this.#links;
    const above = links[slot * LINKS + PARENT] as number;
    for (;;) {
      const left = links[slot * LINKS + LEFT] as number;
      const right = links[slot * LINKS + RIGHT] as number;
      if (left === NONE || right === NONE) {
        this.#replace(slot, left === NONE ? right : left, pool);
        break;
      }
      this.#lift(
        (links[left * LINKS + WEIGHT] as number) > (links[right * LINKS + WEIGHT] as number) ? left : right,
        slot,
        pool,
      );
    }
    let at = links[slot * LINKS + PARENT] as number;
    for (; at !== above; at = links[at * LINKS + PARENT] as number) this.#summarize(at);
    while (at !== NONE && this.#summarize(at)) at = links[at * LINKS + PARENT] as number;
  }

  /** False only if no slot under `top` has room. */
  mayHold(top: number, size: Vector): boolean {
    return top !== NONE && this.#holds(top * (1 + 2 * this.#width) + 1 + this.#width, size);
  }

  /** The first slot under `top` that has room and is accepted, or 0. */
  find(top: number, size: Vector, accepts: ((slot: number) => boolean) | undefined): number {
    const links = this.#links;
    for (let at = top; this.mayHold(at, size); at = links[at * LINKS + RIGHT] as number) {
      const earlier = this.find(links[at * LINKS + LEFT] as number, size, accepts);
      if (earlier !== NONE) return earlier;
      if (this.#holds(at * (1 + 2 * this.#width) + 1, size) && (accepts === undefined || accepts(at))) return at;
    }
    return NONE;
  }

  #holds(offset: number, size: Vector): boolean {
    for (let type = 0; type < size.length; type++) {
      const amount = size[type] as number;
      if (amount > 0 && (type >= this.#width || amount > (this.#figures[offset + type] as number))) return false;
    }
    return true;
  }

  /** Returns whether the subtree's most room changed. */
  #summarize(slot: number): boolean {
    const figures = this.#figures;
    const width = this.#width;
    const stride = 1 + 2 * width;
    const own = slot * stride + 1;
    const left = (this.#links[slot * LINKS + LEFT] as number) * stride + 1 + width;
    const right = (this.#links[slot * LINKS + RIGHT] as number) * stride + 1 + width;
    let changed = false;
    for (let type = 0; type < width; type++) {
      let most = figures[own + type] as number;
      if ((figures[left + type] as number) > most) most = figures[left + type] as number;
      if ((figures[right + type] as number) > most) most = figures[right + type] as number;
      if (most === figures[own + width + type]) continue;
      figures[own + width + type] = most;
      changed = true;
    }
    return changed;
  }

  #lift(child: number, parent: number, pool: number): void {
    const links = this.#links;
    const side = links[parent * LINKS + LEFT] === child ? LEFT : RIGHT;
    const inner = links[child * LINKS + 1 - side] as number;
    this.#replace(parent, child, pool);
    links[parent * LINKS + side] = inner;
    links[inner * LINKS + PARENT] = parent;
    links[child * LINKS + 1 - side] = parent;
    links[parent * LINKS + PARENT] = child;
  }

  #replace(old: number, heir: number, pool: number): void {
    const links = this.#links;
    const parent = links[old * LINKS + PARENT] as number;
    links[heir * LINKS + PARENT] = parent;
    if (parent === NONE) this.roots[pool] = heir;
    else links[parent * LINKS + (links[parent * LINKS + LEFT] === old ? LEFT : RIGHT)] = heir;
  }

  #resize(slots: number, width: number): void {
    const old = { links: this.#links, figures: this.#figures, width: this.#width };
    this.#links = new Int32Array(slots * LINKS);
    this.#links.set(old.links);
    this.#figures = new Float64Array(slots * (1 + 2 * width));
    this.#width = width;
    if (width === old.width) {
      this.#figures.set(old.figures);
      return;
    }
    for (let slot = 0; slot * LINKS < old.links.length; slot++) {
      const [from, to] = [slot * (1 + 2 * old.width), slot * (1 + 2 * width)];
      this.#figures.set(old.figures.subarray(from, from + 1 + old.width), to);
      this.#figures.set(old.figures.subarray(from + 1 + old.width, from + 1 + 2 * old.width), to + 1 + width);
    }
  }
}
