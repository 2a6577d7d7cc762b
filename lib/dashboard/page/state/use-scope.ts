import { sortTypes } from '../../../report/format.ts';
import { flattenQueues } from './queue-tree.ts';
import { readClusters, readPartitions, readQueues } from './rest.ts';
import type { Route } from './route.ts';
import type { Scope } from './scope.ts';
import { withSample } from './usage-history.ts';
import { type Polled, pace, usePoll } from './use-poll.ts';

export interface Scopes {
  readonly clusters: readonly string[];
  readonly cluster: string | undefined;
  readonly partitions: readonly string[];
  /** Null while no resource manager has registered. */
  readonly scope: Polled<Scope | null>;
}

type Reading = Omit<Scope, 'route' | 'type'> & { readonly partitions: readonly string[] };

async function read(
  cluster: string,
  wanted: string | undefined,
  signal: AbortSignal,
  last?: Reading,
): Promise<Reading> {
  const all = await readPartitions(cluster, signal);
  const partition = all.find(({ name }) => name === (wanted ?? 'default')) ?? (wanted ? undefined : all[0]);
  if (!partition) throw new Error(`Cluster ${cluster} has no partition ${wanted ?? 'at all'}.`);
  const place = { cluster, partition: partition.name };
  const root = await readQueues(place, signal);
  const queues = flattenQueues(root);
  const types = sortTypes(
    [root.maxResource, root.allocatedResource, root.pendingResource].flatMap((amounts) => Object.keys(amounts ?? {})),
  );
  const history = withSample(last?.history ?? [], queues, Date.now());
  return { place, partition, partitions: all.map(({ name }) => name), queues, types, history };
}

/** Follows the cluster and partition that the route names, or the likeliest ones. */
export function useScope(route: Route): Scopes {
  const clusters = usePoll('clusters', pace.quickMs, readClusters);
  const cluster = route.cluster ?? clusters.data?.find((id) => id !== 'jobs') ?? clusters.data?.[0];
  const { data, error } = usePoll<Reading | undefined>(
    JSON.stringify([cluster, route.partition]),
    pace.quickMs,
    async (signal, last) => (cluster === undefined ? undefined : read(cluster, route.partition, signal, last)),
  );
  const type = data?.types.find((name) => name === route.resource) ?? data?.types[0] ?? 'vcore';
  const absent = clusters.data && cluster === undefined ? null : undefined;
  return {
    clusters: clusters.data ?? [],
    cluster,
    partitions: data?.partitions ?? [],
    scope: { data: data ? { ...data, route, type } : absent, error: error ?? clusters.error },
  };
}
