import { groupBy } from '../../group-by.ts';
import { compareNodeIds, type Node } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import { addTo, fits, NOTHING, sumOf, type Vector } from '../resources/vector.ts';
import { unreserve } from '../scheduling/reservations.ts';
import { inArrivalOrder, obtain } from '../structures/collections.ts';
import { compareSeniority, type Gang, type Roster } from './gang.ts';
import { takeHold } from './holds.ts';
import { type Ground, type Plan, pack } from './packing.ts';
import { placeGang } from './placement.ts';
import { nodesOf } from './precedence.ts';

/** What one pass learns about the nodes. Juniors come later and have no more to choose from, so failures carry over. */
export class Survey {
  readonly #partition: Partition;
  readonly #lastingRooms = new Map<Node, Vector>();
  readonly #unholdable = new Set<string>();
  #emptiestFirst: Node[] | undefined = undefined;

  constructor(partition: Partition) {
    this.#partition = partition;
  }

  place(roster: Roster): boolean {
    if (!placeGang(roster)) return false;
    this.#unholdable.clear();
    return true;
  }

  stillSuits({ members, leader }: Roster): boolean {
    const same = leader.gang?.spec.same;
    const value = same === undefined ? undefined : leader.node?.attribute(same);
    return [...groupBy(members, (member) => member.node)].every(
      ([node, asks]) =>
        node?.spec.schedulable &&
        (same === undefined || (value !== undefined && node.attribute(same) === value)) &&
        asks.every(({ shape }) => shape.constraint.allows(node)) &&
        fits(sumOf(asks.map(({ shape }) => shape.vector)), this.#lastingRoom(node)),
    );
  }

  /** A reservation that its node will never have room for would keep the gang from that node for good. */
  clearWayFor(gang: Gang): void {
    for (const node of inArrivalOrder(nodesOf(gang))) {
      for (const ask of node.reservations) {
        if (ask.requiredNode === undefined && !fits(ask.shape.vector, this.#lastingRoom(node))) unreserve(ask);
      }
    }
  }

  hold(roster: Roster): void {
    const { signature } = roster;
    if (this.#unholdable.has(signature)) return;
    const isJunior = ({ roster: other }: Gang): boolean =>
      other !== undefined && !other.leader.awaitsVictims && compareSeniority(roster, other) < 0;
    const plan =
      this.#plan(roster, ({ heldBy }) => heldBy === undefined) ??
      this.#plan(roster, ({ heldBy }) => heldBy === undefined || isJunior(heldBy));
    if (plan) takeHold(roster, plan);
    else this.#unholdable.add(signature);
  }

  #plan(roster: Roster, isAvailable: (node: Node) => boolean): Plan | undefined {
    const { nodes, nodeIndex, agenda } = this.#partition;
    agenda.work += nodes.size / 20;
    this.#emptiestFirst ??= [...nodes.values()]
      .filter((node) => node.spec.schedulable)
      .map((node) => ({ node, load: nodeIndex.order.load(node) }))
      .sort((a, b) => a.load - b.load || compareNodeIds(a.node, b.node))
      .map(({ node }) => node);
    const roomOn = (node: Node): Vector => this.#lastingRoom(node);
    const candidates: Ground['candidates'] = (shape, count) => {
      const found: Node[] = [];
      for (const node of this.#emptiestFirst ?? []) {
        const suits = isAvailable(node) && shape.constraint.allows(node) && fits(shape.vector, roomOn(node));
        if (suits && found.push(node) >= count) break;
      }
      return found;
    };
    return pack(roster, { candidates, roomOn });
  }

  /** The room that a node will have in the end. Foreign work and daemons that require the node may never leave. */
  #lastingRoom(node: Node): Vector {
    return obtain(this.#lastingRooms, node, () => {
      const room = [...node.capacity];
      addTo(room, node.occupied.values, -1);
      for (const ask of node.allocations)
        if (ask.requiredNode !== undefined && !ask.gang) addTo(room, ask.shape.vector, -1);
      // A daemon that waits for room which will never come hides its node from all others.
      const isBlocked = node.reservations.some(
        (ask) => ask.requiredNode !== undefined && !fits(ask.shape.vector, room),
      );
      return isBlocked ? NOTHING : room;
    });
  }
}
