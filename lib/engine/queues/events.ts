import type { WireResource } from '../../protocol/values.ts';
import { toWireResource } from '../../protocol/wire.ts';
import type { Happening } from '../reporter.ts';
import type { Bound } from '../resources/bound.ts';
import type { Queue } from './queue.ts';

export function reportQueue(queue: Queue, happening: Omit<Happening, 'object'>): void {
  queue.partition.cluster.reporter.event(queue.partition, 'QUEUE', { object: queue.path, ...happening });
}

export function wireBound(queue: Queue, bound: Bound | undefined): WireResource | undefined {
  return bound && toWireResource(queue.partition.cluster.types.exactAmounts(bound.total, bound.types));
}

export function reportMax(queue: Queue): void {
  reportQueue(queue, { change: 'SET', detail: 'QUEUE_MAX', resource: wireBound(queue, queue.max) });
}
