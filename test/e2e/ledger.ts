import { readRequest } from '../../lib/protocol/read-request.ts';
import type { Reply } from '../../lib/protocol/replies.ts';
import type { AllocationItem } from '../../lib/protocol/requests.ts';
import type { Amounts } from '../../lib/protocol/values.ts';
import { fromWireResource } from '../../lib/protocol/wire.ts';
import type { Message } from './driver.ts';

export const keyOf = (applicationID = '', allocationKey = '') => `${applicationID}/${allocationKey}`;

/** The cluster as an RM works it out from its own requests and the replies, asking the scheduler nothing. */
export class Ledger {
  readonly problems: string[] = [];
  readonly asks = new Map<string, AllocationItem>();
  readonly placed = new Map<string, { nodeID: string; resource: Amounts }>();
  /** The most that each node ever had, because a resize may overtake placements that were right when made. */
  readonly #capacity = new Map<string, Map<string, number>>();
  readonly #used = new Map<string, Map<string, number>>();
  /** How many more times each key may be placed. */
  readonly #credit = new Map<string, number>();

  sent(message: Message) {
    const read = readRequest({ type: message.type, body: message.body });
    const request = read.ok ? read.request : undefined;
    for (const { nodeID, capacity = {} } of request?.type === 'NodeRequest' ? request.nodes : []) {
      const most = this.#capacity.get(nodeID) ?? new Map<string, number>();
      for (const [type, amount] of Object.entries(capacity)) most.set(type, Math.max(amount, most.get(type) ?? 0));
      this.#capacity.set(nodeID, most);
    }
    for (const ask of request?.type === 'AllocationRequest' ? request.allocations : []) {
      const key = keyOf(ask.applicationID, ask.allocationKey);
      this.asks.set(key, ask);
      this.#credit.set(key, (this.#credit.get(key) ?? 0) + 1);
    }
  }

  heard({ type, body }: Reply) {
    if (type !== 'AllocationResponse') return;
    for (const { applicationID, allocationKey } of body.released ?? []) this.#free(keyOf(applicationID, allocationKey));
    for (const { applicationID, allocationKey, nodeID = '', resourcePerAlloc } of body.new ?? []) {
      this.#place(keyOf(applicationID, allocationKey), nodeID, fromWireResource(resourcePerAlloc) as Amounts);
    }
  }

  #place(key: string, nodeID: string, resource: Amounts) {
    const credit = this.#credit.get(key) ?? 0;
    if (credit < 1 || this.placed.has(key)) this.problems.push(`${key} was placed twice`);
    this.#credit.set(key, credit - 1);
    this.placed.set(key, { nodeID, resource });
    const used = this.#charge(nodeID, resource, 1);
    const over = Object.keys(resource).find(
      (type) => (used.get(type) ?? 0) > (this.#capacity.get(nodeID)?.get(type) ?? 0),
    );
    // The RM may overfill a node itself, by naming it.
    if (over && !this.asks.get(key)?.nodeID) this.problems.push(`${key} overfills the ${over} of ${nodeID}`);
  }

  #free(key: string) {
    const placement = this.placed.get(key);
    if (placement) this.#charge(placement.nodeID, placement.resource, -1);
    this.placed.delete(key);
  }

  #charge(nodeID: string, resource: Amounts, sign: number) {
    const used = this.#used.get(nodeID) ?? new Map<string, number>();
    for (const [type, amount] of Object.entries(resource)) used.set(type, (used.get(type) ?? 0) + sign * amount);
    this.#used.set(nodeID, used);
    return used;
  }
}
