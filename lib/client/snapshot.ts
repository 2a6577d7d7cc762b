import type { ResyncResponse } from '../protocol/replies.ts';

/** Everything that the scheduler holds for an RM, as of one point in the allocation stream. */
export type ClusterSnapshot = Required<Omit<ResyncResponse, 'last'>>;

/** Joins the bodies of the `ResyncResponse`s that answer one request. */
export function joinResync(parts: readonly ResyncResponse[]): ClusterSnapshot {
  return {
    nodes: parts.flatMap((part) => part.nodes ?? []),
    applications: parts.flatMap((part) => part.applications ?? []),
    allocations: parts.flatMap((part) => part.allocations ?? []),
    pending: parts.flatMap((part) => part.pending ?? []),
    releases: parts.flatMap((part) => part.releases ?? []),
  };
}
