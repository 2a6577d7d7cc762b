// Every read that the page makes of the scheduler. None has an answer that grows with the number of asks.
import type {
  ApplicationBody,
  EventBatchBody,
  ExplanationBody,
  HistoryBody,
  NodeBody,
  PartitionBody,
  QueueBody,
} from '../../../api/bodies.ts';
import type { Accounting, Demand, EventRecord, Wait } from '../../../protocol/events.ts';
import { getJson, nullOn, path } from './http.ts';

export interface Place {
  readonly cluster: string;
  readonly partition: string;
}

const nodesPerPage = 1000;
const asksListed = 200;
const keysListed = 5;

const clusterPath = (cluster: string): string => path`/rm/${cluster}/ws/v1`;
const partitionPath = (place: Place): string => clusterPath(place.cluster) + path`/partition/${place.partition}`;

export function readClusters(signal: AbortSignal): Promise<string[]> {
  return getJson('/ws/v1/resource-managers', signal);
}

export function readPartitions(cluster: string, signal: AbortSignal): Promise<PartitionBody[]> {
  return getJson(`${clusterPath(cluster)}/partitions`, signal);
}

export function readQueues(place: Place, signal: AbortSignal): Promise<QueueBody> {
  return getJson(`${partitionPath(place)}/queues`, signal);
}

export async function readNodes(place: Place, signal: AbortSignal, countMax = Infinity): Promise<NodeBody[]> {
  const nodes: NodeBody[] = [];
  while (nodes.length < countMax) {
    const limit = Math.min(nodesPerPage, countMax - nodes.length);
    const query = { summary: '', limit, after: nodes.at(-1)?.nodeID };
    const page = await getJson<NodeBody[]>(`${partitionPath(place)}/nodes`, signal, query);
    nodes.push(...page);
    if (page.length < limit) break;
  }
  return nodes;
}

export function readNode(place: Place, nodeID: string, signal: AbortSignal): Promise<NodeBody | null> {
  return nullOn(404, getJson(partitionPath(place) + path`/node/${nodeID}`, signal));
}

export interface ApplicationQuery {
  readonly show: string;
  readonly limit: number;
  readonly search?: string | undefined;
  readonly queue?: string | undefined;
  readonly after?: string | undefined;
}

export interface ApplicationPage {
  readonly items: readonly ApplicationBody[];
  readonly nextAfter: string | undefined;
}

export async function readApplications(
  place: Place,
  { show, limit, ...filters }: ApplicationQuery,
  signal: AbortSignal,
): Promise<ApplicationPage> {
  const state = show === 'completed' || show === 'rejected' ? show : 'active';
  // One more than is shown tells whether there is a next page.
  const query = { ...filters, summary: '', limit: limit + 1, waiting: show === 'waiting' ? '' : undefined };
  const found = await getJson<ApplicationBody[]>(`${partitionPath(place)}/applications/${state}`, signal, query);
  return {
    items: found.slice(0, limit),
    nextAfter: found.length > limit ? found[limit - 1]?.applicationID : undefined,
  };
}

/** Null unless the application is live. */
export function readApplication(
  place: Place,
  applicationID: string,
  signal: AbortSignal,
): Promise<ApplicationBody | null> {
  return nullOn(
    404,
    getJson(partitionPath(place) + path`/application/${applicationID}`, signal, { limit: asksListed }),
  );
}

/** The reason that holds up the most asks comes first. */
export async function readWaits(
  place: Place,
  applicationID: string,
  signal: AbortSignal,
): Promise<(Wait & { count: number })[]> {
  const url = partitionPath(place) + path`/application/${applicationID}/explain`;
  const explanation = await nullOn(404, getJson<ExplanationBody>(url, signal, { limit: keysListed }));
  return (explanation?.waiting ?? [])
    .map((wait) => ({ ...wait, count: wait.count ?? wait.allocationKeys.length }))
    .sort((a, b) => b.count - a.count);
}

export function readDemand(place: Place, signal: AbortSignal): Promise<Demand> {
  return getJson(`${partitionPath(place)}/demand`, signal);
}

export function readAccounting(place: Place, signal: AbortSignal): Promise<Accounting> {
  return getJson(`${partitionPath(place)}/accounting`, signal);
}

export function readAllocationHistory(cluster: string, signal: AbortSignal): Promise<HistoryBody[]> {
  return getJson(`${clusterPath(cluster)}/history/containers`, signal);
}

export function readEvents(
  cluster: string,
  start: number,
  count: number,
  signal: AbortSignal,
): Promise<EventBatchBody<EventRecord>> {
  return getJson(`${clusterPath(cluster)}/events/batch`, signal, { names: '', start, count });
}
