import type { Reply } from '../protocol/replies.ts';

/** A node, application or ask that the scheduler did not take. */
export interface Rejection {
  readonly nodeID?: string;
  readonly applicationID?: string;
  readonly allocationKey?: string;
  readonly reason: string;
}

// Thousands of calls can share one batch's replies, which are therefore indexed once.
const indexes = new WeakMap<readonly Reply[], Map<string, Rejection>>();

export function keyOf(...names: readonly (string | undefined)[]): string {
  return JSON.stringify(names.map((name) => name ?? ''));
}

/** The rejections among a batch's replies that concern the given items. */
export function rejectionsOf(replies: readonly Reply[], keys: readonly string[]): Rejection[] {
  const index = indexes.get(replies) ?? new Map(replies.flatMap(keyedRejections));
  indexes.set(replies, index);
  return keys.flatMap((key) => index.get(key) ?? []);
}

function keyedRejections({ type, body }: Reply): [string, Rejection][] {
  switch (type) {
    case 'NodeResponse':
      return (body.rejected ?? []).map((item) => [keyOf(item.nodeID), item]);
    case 'ApplicationResponse':
      return (body.rejected ?? []).map((item) => [keyOf(item.applicationID), item]);
    case 'AllocationResponse':
      return (body.rejectedAllocations ?? []).map((item) => [keyOf(item.applicationID, item.allocationKey), item]);
    default:
      return [];
  }
}
