import type { PartitionConfig } from '../../config/model.ts';
import type { ResourceTypes } from '../resources/types.ts';
import { at } from '../resources/vector.ts';
import { compareText } from '../structures/collections.ts';
import { compareNodeIds, type Node } from './node.ts';

/** A partition's node sort policy. The lowest score goes first. */
export class NodeOrder {
  readonly #packs: boolean;
  /** In name order, so that the sum rounds alike on every replica. */
  readonly #weights: readonly { readonly type: number; readonly weight: number }[];

  constructor(config: PartitionConfig, types: ResourceTypes) {
    this.#packs = config.nodeSortPolicy === 'binpacking';
    this.#weights = Object.entries(config.resourceWeights)
      .sort(([a], [b]) => compareText(a, b))
      .map(([name, weight]) => ({ type: types.lastingNumberOf(name), weight }));
  }

  load(node: Node): number {
    let used = 0;
    let weights = 0;
    for (const { type, weight } of this.#weights) {
      const capacity = at(node.capacity, type);
      if (capacity === 0) continue;
      used += weight * (1 - at(node.available, type) / capacity);
      weights += weight;
    }
    return weights === 0 ? 0 : used / weights;
  }

  score(node: Node): number {
    return this.#packs ? 1 - this.load(node) : this.load(node);
  }

  readonly compare = (a: Node, b: Node): number => this.score(a) - this.score(b) || compareNodeIds(a, b);
}
