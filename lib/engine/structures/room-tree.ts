import type { Vector } from '../resources/vector.ts';
import { compareText } from './collections.ts';

const LEFT = 0;
const RIGHT = 1;
const PARENT = 2;
const WEIGHT = 3;
const LINKS = 4;
/** Slot 0 stands for no subtree. It has no room, so summing up a subtree needs no test for it. */
const NONE = 0;
const SCORE = 0;
const KEY_RANK = 1;
const ROOM = 2;
/** Keys are ranked again once this share of them has no rank. */
const UNRANKED_SHARE = 1 / 8;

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
  /** For each slot: its score, the rank of its key (NaN for none), its own room, and its subtree's most room. */
  #figures = new Float64Array(0);
  #width = 0;
  #stride = ROOM;
  #unranked = 0;
  #random = 0x2545f491;

  claim(key: string): number {
    const slot = this.#spare.pop() ?? this.#keys.length;
    this.#keys[slot] = key;
    if (slot * LINKS >= this.#links.length) this.#resize(2 * slot, this.#width);
    this.#random ^= this.#random << 13;
    this.#random ^= this.#random >>> 17;
    this.#random ^= this.#random << 5;
    this.#links[slot * LINKS + WEIGHT] = this.#random >> 2;
    this.#figures[slot * this.#stride + KEY_RANK] = NaN;
    this.#unranked++;
    return slot;
  }

  /** The slot must be in no pool. */
  release(slot: number): void {
    this.#spare.push(slot);
  }

  precedes(a: number, b: number): boolean {
    const figures = this.#figures;
    const rowA = a * this.#stride;
    const rowB = b * this.#stride;
    const lead = (figures[rowB + SCORE] as number) - (figures[rowA + SCORE] as number);
    if (lead !== 0) return lead > 0;
    // Most nodes tie with others, and to compare their keys is to fetch two strings from memory.
    const rankLead = (figures[rowB + KEY_RANK] as number) - (figures[rowA + KEY_RANK] as number);
    return Number.isNaN(rankLead) ? (this.#keys[a] as string) < (this.#keys[b] as string) : rankLead > 0;
  }

  add(slot: number, pool: number, score: number, room: Vector): void {
    if (room.length > this.#width) this.#resize(this.#links.length / LINKS, room.length);
    if (this.#unranked > this.#keys.length * UNRANKED_SHARE) this.#rankKeys();
    while (this.roots.length <= pool) this.roots.push(NONE);
    const links = this.#links;
    const figures = this.#figures;
    const width = this.#width;
    const stride = this.#stride;
    const own = slot * stride + ROOM;
    figures[slot * stride + SCORE] = score;
    for (let type = 0; type < width; type++) {
      figures[own + type] = figures[own + width + type] = type < room.length ? (room[type] as number) : 0;
    }
    let parent = NONE;
    let side = LEFT;
    for (let at = this.roots[pool] as number; at !== NONE; at = links[at * LINKS + side] as number) {
      parent = at;
      side = this.precedes(slot, at) ? LEFT : RIGHT;
    }
    links[slot * LINKS + LEFT] = links[slot * LINKS + RIGHT] = NONE;
    links[slot * LINKS + PARENT] = parent;
    if (parent === NONE) this.roots[pool] = slot;
    else links[parent * LINKS + side] = slot;
    const weight = links[slot * LINKS + WEIGHT] as number;
    while (parent !== NONE && (links[parent * LINKS + WEIGHT] as number) < weight) {
      this.#lift(slot, parent, pool);
      this.#summarize(parent);
      parent = links[slot * LINKS + PARENT] as number;
    }
    this.#summarize(slot);
    while (parent !== NONE && this.#summarize(parent)) parent = links[parent * LINKS + PARENT] as number;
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
    return top !== NONE && this.#holds(top * this.#stride + ROOM + this.#width, size);
  }

  /** The first slot under `top` that has room and is accepted, or 0. */
  find(top: number, size: Vector, accepts: ((slot: number) => boolean) | undefined): number {
    const links = this.#links;
    for (let at = top; this.mayHold(at, size); at = links[at * LINKS + RIGHT] as number) {
      const earlier = this.find(links[at * LINKS + LEFT] as number, size, accepts);
      if (earlier !== NONE) return earlier;
      if (this.#holds(at * this.#stride + ROOM, size) && (accepts === undefined || accepts(at))) return at;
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
    const stride = this.#stride;
    const own = slot * stride + ROOM;
    const left = (this.#links[slot * LINKS + LEFT] as number) * stride + ROOM + width;
    const right = (this.#links[slot * LINKS + RIGHT] as number) * stride + ROOM + width;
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

  #rankKeys(): void {
    const keys = this.#keys;
    const slots = Array.from(keys.keys()).sort((a, b) => compareText(keys[a] as string, keys[b] as string));
    for (let rank = 0; rank < slots.length; rank++) {
      this.#figures[(slots[rank] as number) * this.#stride + KEY_RANK] = rank;
    }
    this.#unranked = 0;
  }

  #resize(slots: number, width: number): void {
    const old = { links: this.#links, figures: this.#figures, width: this.#width, stride: this.#stride };
    this.#width = width;
    this.#stride = ROOM + 2 * width;
    this.#links = new Int32Array(slots * LINKS);
    this.#links.set(old.links);
    this.#figures = new Float64Array(slots * this.#stride);
    if (width === old.width) {
      this.#figures.set(old.figures);
      return;
    }
    for (let from = 0, to = 0; from < old.figures.length; from += old.stride, to += this.#stride) {
      for (let index = 0; index < old.stride; index++) {
        const shift = index < ROOM + old.width ? 0 : width - old.width;
        this.#figures[to + index + shift] = old.figures[from + index] as number;
      }
    }
  }
}
