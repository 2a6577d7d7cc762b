import { ResourceManager } from '../../lib/client/index.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import type { Dev } from '../support/dev.ts';

export function laneUrls(dev: Dev) {
  return {
    infraQueueUrl: dev.queueUrl('fairlead-infra.fifo'),
    nodeQueueUrl: dev.queueUrl('fairlead-node.fifo'),
    allocationQueueUrl: dev.queueUrl('fairlead-allocation.fifo'),
  };
}

/** A client of `dev`, not yet started. */
export function connect(dev: Dev, rmID: string, options = {}) {
  const replyQueueUrl = dev.queueUrl(`fairlead-replies-${rmID}.fifo`);
  const rm = new ResourceManager({ rmID, sqs: dev.sqs, ...laneUrls(dev), replyQueueUrl, ...options });
  cleanUpLater(() => rm.close());
  return rm;
}

/** Reads updates until that many asks are placed, and gives the placements. */
export async function placements(rm: ResourceManager, count: number) {
  const placed = [];
  for await (const { type, body } of rm) {
    if (type === 'AllocationResponse') placed.push(...(body.new ?? []));
    if (placed.length >= count) break;
  }
  return placed;
}
