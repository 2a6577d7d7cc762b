import PQueue from 'p-queue';
import type { RestReader } from '../../client/index.ts';
import type { StringMap } from '../../protocol/values.ts';
import { ActLog } from '../store/act-log.ts';
import type { Blobs } from '../store/blobs.ts';
import { Catalogue } from '../store/catalogue.ts';
import { LogStore } from '../store/log-store.ts';
import type { Table } from '../store/table.ts';
import type { TaskRoles } from '../task-roles.ts';
import type { AgentQueues } from './agent-queues.ts';
import { ClaimReviews } from './claim-reviews.ts';
import { Cluster, type Sender } from './cluster.ts';
import { Hosts } from './hosts.ts';
import type { Inboxes } from './inboxes.ts';
import { Jobs } from './jobs.ts';
import { Link } from './link.ts';
import { Lookups } from './lookups.ts';
import type { Notifier } from './notifier.ts';
import type { Timings } from './settings.ts';
import type { WorkQueue } from './work-queue.ts';

export interface Ports {
  readonly table: Table;
  readonly blobs: Blobs;
  readonly taskRoles: TaskRoles;
  readonly agentQueues: AgentQueues;
  readonly sender: Sender;
  readonly rest: Pick<RestReader, 'get' | 'explain'>;
  readonly notifier: Notifier;
  /** Absent where the notifier is shared, and an agent's call can be held open instead. */
  readonly inboxes?: Inboxes;
  readonly work: WorkQueue;
  readonly timings: Timings;
  readonly config?: string;
  /** No other controller writes to the table, and this one runs on between calls. */
  readonly isOnlyWriter?: boolean;
  /** Calls the job API at the address that agents use, and throws unless it answers. */
  probe(): Promise<void>;
  /** The cluster's queue file and extra settings, as the scheduler has them. */
  readConfiguration(): Promise<{ text: string; extra: StringMap }>;
  now(): number;
  warn(message: string, error?: unknown): void;
}

/** What the controller's functions work with. It holds nothing that must survive an invocation. */
export interface Controller extends Ports {
  readonly catalogue: Catalogue;
  readonly acts: ActLog;
  readonly logs: LogStore;
  readonly cluster: Cluster;
  readonly claimReviews: ClaimReviews;
  readonly link: Link;
  readonly hosts: Hosts;
  readonly jobs: Jobs;
  readonly lookups: Lookups;
  /** Where one process serves all callers, a burst takes turns here, so that placements do not wait behind all of it. */
  readonly submissions: PQueue;
}

export function createController(ports: Ports): Controller {
  const { table, notifier } = ports;
  const cluster = new Cluster(ports.sender, ports.config, ports.agentQueues);
  const parts = {
    ...ports,
    cluster,
    claimReviews: new ClaimReviews(ports),
    catalogue: new Catalogue(table),
    acts: new ActLog(table),
    logs: new LogStore(table, ports.blobs),
    link: new Link(table, cluster, notifier),
    hosts: new Hosts({ ...ports, cluster }),
  };
  return { ...parts, jobs: new Jobs(parts), lookups: new Lookups(parts), submissions: new PQueue({ concurrency: 24 }) };
}
