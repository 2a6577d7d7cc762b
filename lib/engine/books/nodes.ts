// Everything that follows from the records of nodes and foreign allocations.
import type { ForeignAllocation, Node, NodeSpec } from '../nodes/node.ts';
import type { Partition } from '../partition.ts';
import type { Sign } from './asks.ts';

/** The node must hold nothing. */
export function bookNode(node: Node, sign: Sign): void {
  const { partition } = node;
  node.removed = sign < 0;
  if (sign > 0) {
    partition.nodes.set(node.id, node);
    partition.cluster.entities.set(node.serial, node);
  } else {
    partition.nodes.delete(node.id);
    partition.cluster.entities.delete(node.serial);
  }
  partition.capacity.add(node.capacity, sign);
  fleetChanged(node);
}

export function adoptNodeSpec(node: Node, spec: NodeSpec): void {
  const { capacity } = node.partition;
  capacity.add(node.capacity, -1);
  node.adopt(spec);
  capacity.add(node.capacity, 1);
  fleetChanged(node);
}

function fleetChanged(node: Node): void {
  const { partition } = node;
  followCapacity(partition);
  partition.nodeIndex.respecified(node);
  partition.preemptionMemo.allocationsChanged();
  partition.agenda.sharesChanged();
  partition.agenda.roomChanged(node, true);
}

function followCapacity({ root, capacity }: Partition): void {
  const types: number[] = [];
  for (let type = 0; type < capacity.values.length; type++) if (capacity.at(type) > 0) types.push(type);
  root.max = types.length > 0 ? { types, total: capacity } : undefined;
}

export function bookForeign(allocation: ForeignAllocation, sign: Sign): void {
  const { node } = allocation;
  const { partition } = node;
  allocation.removed = sign < 0;
  if (sign > 0) {
    node.foreign = [...node.foreign, allocation];
    partition.foreign.set(allocation.spec.key, allocation);
    partition.cluster.entities.set(allocation.serial, allocation);
  } else {
    node.foreign = node.foreign.filter((other) => other !== allocation);
    partition.foreign.delete(allocation.spec.key);
    partition.cluster.entities.delete(allocation.serial);
  }
  node.occupied.add(allocation.vector, sign);
  node.room.add(allocation.vector, -sign);
  partition.nodeIndex.roomChanged(node, sign < 0);
  partition.preemptionMemo.allocationsChanged();
  partition.agenda.roomChanged(node, sign < 0);
  // It changes the room that a node will have in the end, by which gangs choose the nodes to hold.
  partition.agenda.holdsAreStale = true;
}
