import type { RequestSender, RestReader } from '../../client/index.ts';
import { Catalogue } from '../store/catalogue.ts';
import { LogStore } from '../store/log-store.ts';
import type { Table } from '../store/table.ts';
import { Cluster } from './cluster.ts';
import type { Doorbell } from './doorbell.ts';
import { Hosts } from './hosts.ts';
import { Jobs } from './jobs.ts';
import { Link } from './link.ts';
import type { Timings } from './settings.ts';

export interface Ports {
  readonly table: Table;
  readonly sender: Pick<RequestSender, 'send'>;
  readonly rest: Pick<RestReader, 'get' | 'explain'>;
  readonly doorbell: Doorbell;
  readonly timings: Timings;
  readonly config?: string;
  now(): number;
  warn(message: string, error?: unknown): void;
}

/** What the three functions work with. It holds nothing that must survive an invocation. */
export interface Controller extends Ports {
  readonly catalogue: Catalogue;
  readonly logs: LogStore;
  readonly cluster: Cluster;
  readonly link: Link;
  readonly hosts: Hosts;
  readonly jobs: Jobs;
}

export function createController(ports: Ports): Controller {
  const { table, doorbell } = ports;
  const cluster = new Cluster(ports.sender, ports.config);
  const parts = {
    ...ports,
    cluster,
    catalogue: new Catalogue(table),
    logs: new LogStore(table),
    link: new Link(table, cluster, doorbell),
    hosts: new Hosts(table, cluster, doorbell),
  };
  return { ...parts, jobs: new Jobs(parts) };
}

const concurrency = 16;

/** Does all of the work, a few pieces at a time, and only then throws the first failure: one bad job stops no other. */
export async function inParallel<Each>(all: Iterable<Each>, work: (each: Each) => Promise<unknown>): Promise<void> {
  const rest = [...all].reverse();
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (let each = rest.pop(); each !== undefined; each = rest.pop()) {
      await work(each).catch((error) => failures.push(error));
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, rest.length) }, worker));
  if (failures.length > 0) throw failures[0];
}
