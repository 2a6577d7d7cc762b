import type { Ask } from '../applications/ask.ts';
import { hasQuota } from '../limits/gates.ts';
import type { Node } from '../nodes/node.ts';
import type { NodeIndex } from '../nodes/node-index.ts';
import { fits } from '../resources/vector.ts';
import { ReservedOrder } from './reserved-order.ts';
import { type Bed, Waitlist } from './waitlist.ts';

export function fitsOwnNode({ shape, node }: Ask): boolean {
  return node !== undefined && fits(shape.vector, node.available);
}

/** Which reserved asks are worth trying. Each is in the order, or asleep, or put off until the next phase. */
export class ReservedAgenda {
  readonly order = new ReservedOrder();
  readonly #index: NodeIndex;
  readonly #changedNodes = new Set<Node>();
  readonly #homeless: Waitlist<Ask>;
  readonly #putOff = new Set<Ask>();
  readonly #beds = new Map<Ask, Bed<Ask>>();

  constructor(index: NodeIndex) {
    this.#index = index;
    this.#homeless = new Waitlist(index, 'room');
  }

  putOff(ask: Ask): void {
    this.#putToBed(ask, this.#putOff);
  }

  sleepForRoom(ask: Ask): void {
    // Which node suits a gang's replacement depends on more than room.
    if (ask.gang) this.putOff(ask);
    else this.#putToBed(ask, this.#homeless.bedFor(ask.shape));
  }

  sleepForOwnNode(ask: Ask): void {
    this.delete(ask);
  }

  delete(ask: Ask): void {
    if (ask.node?.reservations.length === 0) this.#changedNodes.delete(ask.node);
    this.order.delete(ask);
    this.#beds.get(ask)?.delete(ask);
    this.#beds.delete(ask);
  }

  /** Call when what runs on the node changes, or its size does. */
  nodeChanged(node: Node): void {
    if (node.reservations.length > 0) this.#changedNodes.add(node);
  }

  wakeForPhase(areNodesHeld: boolean): void {
    // The phase frees no quota, and this test costs a small part of a turn in the order.
    this.wake([...this.#putOff].filter(hasQuota));
    for (const { reservations } of this.#changedNodes) this.wake(reservations);
    this.#changedNodes.clear();
    if (areNodesHeld) this.wake(this.#homeless.takeFitting((size) => this.#index.mayHoldOnHeld(size)));
    this.wakeHelped();
  }

  wakeHelped(): void {
    this.wake(this.#homeless.takeHelped());
  }

  wake(asks: readonly Ask[]): void {
    for (const ask of asks) {
      this.delete(ask);
      this.order.add(ask, ask.requiredNode !== undefined || fitsOwnNode(ask));
    }
  }

  #putToBed(ask: Ask, bed: Bed<Ask>): void {
    if (this.#beds.get(ask) === bed) return;
    this.delete(ask);
    bed.add(ask);
    this.#beds.set(ask, bed);
  }
}
