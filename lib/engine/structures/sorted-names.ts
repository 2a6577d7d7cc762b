import { compareText, inGroupsOf } from '../../collections.ts';

const blockSize = 256;

/** How many of the sorted `values` come before the first that passes `isLate`, a test which all later ones pass too. */
function countBefore<T>(values: readonly T[], isLate: (value: T) => boolean): number {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isLate(values[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A set of names in order. It takes one pointer for each, a tenth of what a tree would. */
export class SortedNames {
  /** None is empty. */
  readonly #blocks: string[][];

  constructor(names: Iterable<string>) {
    this.#blocks = inGroupsOf(blockSize, [...new Set(names)].sort(compareText));
  }

  add(name: string): void {
    const { index, block, at } = this.#placeOf(name);
    if (block[at] === name) return;
    if (block.length === 0) this.#blocks.push(block);
    block.splice(at, 0, name);
    if (block.length >= 2 * blockSize) this.#blocks.splice(index, 1, ...inGroupsOf(blockSize, block));
  }

  delete(name: string): void {
    const { index, block, at } = this.#placeOf(name);
    if (block[at] !== name) return;
    block.splice(at, 1);
    if (block.length === 0) this.#blocks.splice(index, 1);
  }

  /** The first `count` names that pass `isLate`, a test which all later ones pass too. */
  first(count: number, isLate: (name: string) => boolean): string[] {
    const names: string[] = [];
    let index = countBefore(this.#blocks, (block) => isLate(block.at(-1) as string));
    for (; index < this.#blocks.length && names.length < count; index++) {
      const block = this.#blocks[index] as string[];
      names.push(...block.slice(countBefore(block, isLate)));
    }
    return names.slice(0, count);
  }

  /** Where the name is, or belongs. */
  #placeOf(name: string): { index: number; block: string[]; at: number } {
    const index = Math.max(0, countBefore(this.#blocks, ([first = '']) => first > name) - 1);
    const block = this.#blocks[index] ?? [];
    return { index, block, at: countBefore(block, (other) => other >= name) };
  }
}
