import { Heap, type Slotted } from './heap.ts';

const GAPS_TOLERATED = 32;

/**
 * A priority queue for items that mostly arrive in order. Those are kept in a plain run, where adding and removing
 * compare nothing further; only the stragglers go into a heap.
 */
export class ArrivalQueue<T extends Slotted> {
  readonly #compare: (a: T, b: T) => number;
  /** An item in the run has the slot `~index`. The run never starts or ends with a gap. */
  #run: (T | undefined)[] | undefined = undefined;
  #start = 0;
  #gaps = 0;
  #stragglers: Heap<T> | undefined = undefined;

  constructor(compare: (a: T, b: T) => number) {
    this.#compare = compare;
  }

  get isEmpty(): boolean {
    return this.#run === undefined && this.#stragglers?.top === undefined;
  }

  get top(): T | undefined {
    const first = this.#run?.[this.#start];
    const straggler = this.#stragglers?.top;
    if (straggler === undefined) return first;
    return first !== undefined && this.#compare(first, straggler) < 0 ? first : straggler;
  }

  /** Returns false if the item is sure not to be the top. */
  add(item: T): boolean {
    const run = this.#run;
    if (run === undefined) {
      this.#run = [item];
      item.slot = ~0;
    } else if (this.#compare(run[run.length - 1] as T, item) < 0) {
      item.slot = ~run.length;
      run.push(item);
      return false;
    } else {
      this.#stragglers ??= new Heap(this.#compare);
      this.#stragglers.add(item);
    }
    return true;
  }

  remove(item: T): void {
    const run = this.#run;
    if (item.slot >= 0 || run === undefined) {
      this.#stragglers?.remove(item);
      return;
    }
    run[~item.slot] = undefined;
    if (++this.#gaps === run.length) {
      this.#run = undefined;
      this.#start = this.#gaps = 0;
      return;
    }
    if (~item.slot === this.#start) while (run[this.#start] === undefined) this.#start++;
    else for (; run[run.length - 1] === undefined; this.#gaps--) run.pop();
    if (this.#gaps > GAPS_TOLERATED && this.#gaps * 10 > run.length * 9) this.#closeGaps(run);
  }

  #closeGaps(run: readonly (T | undefined)[]): void {
    const kept: T[] = [];
    for (let index = this.#start; index < run.length; index++) {
      const item = run[index];
      if (item !== undefined) item.slot = -kept.push(item);
    }
    this.#run = kept;
    this.#start = this.#gaps = 0;
  }
}
