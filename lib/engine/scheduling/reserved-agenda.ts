import type { Ask } from '../applications/ask.ts';
import type { Node } from '../nodes/node.ts';
import type { NodeIndex } from '../nodes/node-index.ts';
import { fits, type Vector } from '../resources/vector.ts';
import { ReservedOrder } from './reserved-order.ts';
import { type Bed, Waitlist } from './waitlist.ts';

export function fitsOwnNode({ shape, node }: Ask): boolean {
  return node !== undefined && fits(shape.vector, node.available);
}

/** Which reserved asks are worth trying. Each is in the order, or waits for room, or is put off until the next phase. */
export class ReservedAgenda {
  readonly order = new ReservedOrder();
  readonly #homeless: Waitlist<Ask>;
  readonly #putOff = new Set<Ask>();
  readonly #beds = new Map<Ask, Bed<Ask>>();

  constructor(index: NodeIndex) {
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

  delete(ask: Ask): void {
    this.order.delete(ask);
    this.#beds.get(ask)?.delete(ask);
    this.#beds.delete(ask);
  }

  /** Asks that require the node never wait for room elsewhere, so only an ordinary reservation need be told. */
  roomChanged({ reservations }: Node): void {
    if (reservations.length > 0) this.putOff(reservations[0] as Ask);
  }

  /** At the start of a phase. `heldRoom` is the most that any node held by a gang has free. */
  wakeForPhase(heldRoom: Vector | undefined): void {
    this.wake([...this.#putOff]);
    if (heldRoom) this.wake(this.#homeless.takeFitting(heldRoom));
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
