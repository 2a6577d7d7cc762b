import type { NodeItem } from '../../protocol/requests.ts';
import type { Amounts, StringMap } from '../../protocol/values.ts';
import { toWireResource } from '../../protocol/wire.ts';
import type { Ask } from '../model/ask.ts';
import type { Cluster } from '../model/cluster.ts';
import { Node, type NodeSpec } from '../model/node.ts';
import type { Partition } from '../model/partition.ts';
import type { EventFields } from '../model/reporter.ts';
import { dropHold, setAside, unreserve } from '../operations/claims.ts';
import { announceRelease, reportMax } from '../operations/events.ts';
import { retireIfEnded } from '../operations/lifecycle.ts';
import { endAllocation, undoSwap } from '../operations/release.ts';
import { completeSwap } from '../operations/swaps.ts';
import { inArrivalOrder, isSameJson } from '../structures/collections.ts';
import { compareVectors, fits, NOTHING } from '../structures/vector.ts';
import { adoptNodeSpec, countNode } from '../totals/nodes.ts';
import { releaseForeign } from './foreign.ts';

export function applyNodeChange(cluster: Cluster, item: NodeItem): void {
  const partition = cluster.partitions.get(item.partition);
  if (!partition) return;
  const node = partition.nodes.get(item.nodeID);
  if (!node) {
    if (item.action === 'CREATE' || item.action === 'CREATE_DRAIN') createNode(partition, item);
  } else if (item.action === 'UPDATE') {
    updateNode(node, item);
  } else if (item.action === 'DECOMISSION') {
    removeNode(node);
  } else if (item.action === (node.spec.schedulable ? 'DRAIN_NODE' : 'DRAIN_TO_SCHEDULABLE')) {
    respecify(node, { schedulable: !node.spec.schedulable });
    reportSchedulable(node);
    dropUnusableReservations(node);
  }
}

function report(node: Node, fields: Omit<EventFields, 'object'>, amounts?: Amounts): void {
  const { partition } = node;
  const { reporter } = partition.cluster;
  if (!reporter.wants.NODE) return;
  reporter.event(partition, 'NODE', { object: node.id, resource: amounts && toWireResource(amounts), ...fields });
}

function reportSchedulable(node: Node, { schedulable }: Pick<NodeSpec, 'schedulable'> = node.spec): void {
  if (!node.partition.cluster.reporter.wants.NODE) return;
  report(node, { change: 'SET', detail: 'NODE_SCHEDULABLE', message: `schedulable: ${schedulable}` });
}

function withPartition(attributes: StringMap | undefined, partition: Partition): StringMap {
  return attributes ? { ...attributes, ...partition.nodeAttributes } : partition.nodeAttributes;
}

function createNode(partition: Partition, { nodeID, action, capacity = {}, attributes }: NodeItem): void {
  const { cluster } = partition;
  const spec = { capacity, attributes: withPartition(attributes, partition), schedulable: action === 'CREATE' };
  partition.listener.sharesWillChange();
  const node = new Node(cluster.nextSerial++, partition, nodeID, spec, cluster.now);
  cluster.journal.create(node);
  countNode(node, 1);
  reportSchedulable(node);
  if (compareVectors(node.capacity, NOTHING) !== 0) reportMax(partition.root);
  report(node, { change: 'ADD', message: 'the node was added' }, capacity);
}

function respecify(node: Node, change: Partial<NodeSpec>): void {
  node.partition.cluster.journal.touch(node);
  if (change.capacity && !isSameJson(change.capacity, node.spec.capacity)) node.partition.listener.sharesWillChange();
  adoptNodeSpec(node, { ...node.spec, ...change });
}

function updateNode(node: Node, { capacity, attributes }: NodeItem): void {
  const before = node.capacity;
  if (attributes) respecify(node, { attributes: withPartition(attributes, node.partition) });
  if (capacity) respecify(node, { capacity });
  if (compareVectors(before, node.capacity) !== 0) {
    report(node, { change: 'SET', detail: 'NODE_CAPACITY' }, capacity);
    reportMax(node.partition.root);
  }
  dropUnusableReservations(node);
}

/** A reservation that can no longer be honoured would only keep its ask from reserving elsewhere. */
function dropUnusableReservations(node: Node): void {
  const isUsable = ({ shape, requiredNode }: Ask): boolean =>
    (node.spec.schedulable || requiredNode !== undefined) &&
    shape.constraint.allows(node) &&
    fits(shape.vector, node.capacity);
  for (const ask of inArrivalOrder(node.reservations)) if (!isUsable(ask)) unreserve(ask);
}

export function removeNode(node: Node): void {
  const { partition } = node;
  reportSchedulable(node, { schedulable: false });
  dropHold(node.hold?.gang);
  for (const { ask } of node.setAsides) setAside(ask as Ask, undefined);
  for (const ask of inArrivalOrder(node.reservations)) unreserve(ask);
  for (const ask of inArrivalOrder(node.allocations)) if (ask.status === 'moving') undoSwap(ask);
  const lost = inArrivalOrder(node.allocations);
  // A placeholder whose successor has room on another node is as good as confirmed.
  const successorOf = (ask: Ask): Ask | undefined => ask.application.successors?.get(ask.key);
  for (const ask of lost)
    if (successorOf(ask)?.status !== 'moving') endAllocation(ask, 'STOPPED_BY_RM', 'ALLOC_NODEREMOVED');
  for (const ask of lost) announceRelease(ask, 'STOPPED_BY_RM', `Node ${node.id} Removed`);
  for (const ask of lost) {
    const successor = successorOf(ask);
    if (successor) completeSwap(ask, successor);
  }
  for (const { application } of lost) retireIfEnded(application);
  for (const { spec } of inArrivalOrder(node.foreign)) releaseForeign(partition, spec.key);
  partition.cluster.journal.touch(node);
  partition.listener.sharesWillChange();
  countNode(node, -1);
  if (compareVectors(node.capacity, NOTHING) !== 0) reportMax(partition.root);
  report(node, { change: 'REMOVE', detail: 'NODE_DECOMISSION', message: 'the node was removed' });
}
