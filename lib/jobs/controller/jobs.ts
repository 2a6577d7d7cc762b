import type { Attempt } from '../bodies.ts';
import { jobIdPattern, jobNumberPattern } from '../names.ts';
import type { ActLog } from '../store/act-log.ts';
import type { Blobs } from '../store/blobs.ts';
import type { Catalogue, Listing } from '../store/catalogue.ts';
import { Documents, type Stored } from '../store/documents.ts';
import { KeptDocuments } from '../store/kept-documents.ts';
import type { LogStore } from '../store/log-store.ts';
import { pack, type Table, unpack } from '../store/table.ts';
import type { Launch } from '../submission.ts';
import { attemptAll } from './attempt-all.ts';
import type { Cluster } from './cluster.ts';
import type { Hosts } from './hosts.ts';
import type { Job, JobEffect } from './job.ts';
import { JobChange } from './job-change.ts';
import type { Notifier } from './notifier.ts';
import { keptRowOf } from './row.ts';
import { foldTasks, unfoldTasks } from './task-runs.ts';
import { upgradeEffect, upgradeJob } from './upgrade-job.ts';
import type { WorkQueue } from './work-queue.ts';

interface Parts {
  readonly table: Table;
  readonly catalogue: Catalogue;
  readonly acts: ActLog;
  readonly logs: LogStore;
  readonly blobs: Blobs;
  readonly cluster: Cluster;
  readonly hosts: Hosts;
  readonly notifier: Notifier;
  readonly work: WorkQueue;
  readonly isOnlyWriter?: boolean;
  now(): number;
}

export type StoredJob = Stored<Job, JobEffect>;
export type JobEdit = (change: JobChange, job: Job) => void;

const partitionOf = (id: string): string => `job#${id}`;
const jobKey = (id: string) => ({ pk: partitionOf(id), sk: 'job' });
const launchKey = (id: string) => ({ pk: partitionOf(id), sk: 'launch' });
const pageKey = (id: string, page: number) => ({ pk: partitionOf(id), sk: `attempts#${page}` });
export const jobTopic = (id: string): string => `job ${id}`;

/** Stores jobs, and carries out what their changes call for. */
export class Jobs {
  readonly #parts: Parts;
  readonly #documents: Documents<Job, JobEffect>;

  constructor(parts: Parts) {
    this.#parts = parts;
    const Store = parts.isOnlyWriter ? KeptDocuments<Job, JobEffect> : Documents<Job, JobEffect>;
    this.#documents = new Store(parts.table, (job, effect, stamp) => this.#carryOut(job, effect, stamp), {
      encode: foldTasks,
      decode: (job, format) => (format === 1 ? upgradeJob(job) : unfoldTasks(job)),
      decodeEffect: (effect, format) => (format === 1 ? upgradeEffect(effect) : effect),
    });
  }

  async read(id: string): Promise<Job | undefined> {
    return (await this.readStored(id))?.doc;
  }

  /** By its id or its number. */
  async find(reference: string): Promise<Job | undefined> {
    if (jobIdPattern.test(reference)) return this.read(reference);
    const job = jobNumberPattern.test(reference) ? await this.findAtOrBelow(Number(reference)) : undefined;
    return job?.number === Number(reference) ? job : undefined;
  }

  async findAtOrBelow(number: number): Promise<Job | undefined> {
    const listing = await this.#parts.catalogue.atOrBelow(number);
    return listing && this.read(listing.id);
  }

  readStored(id: string): Promise<StoredJob | undefined> {
    return this.#documents.read(jobKey(id));
  }

  async readLaunch(id: string): Promise<Launch | undefined> {
    const item = await this.#parts.table.get(launchKey(id));
    return item && unpack(item.body);
  }

  async readAttempts(id: string, page: number): Promise<Attempt[]> {
    const item = await this.#parts.table.get(pageKey(id, page));
    return item ? unpack(item.body) : [];
  }

  /** The job must be in the catalogue already. */
  async create(job: Job, launch: Launch): Promise<void> {
    await this.#parts.table.update(launchKey(job.id), { body: pack(launch) }, [{ name: 'body', equals: undefined }]);
    await this.#documents.create(jobKey(job.id), job, { application: job.id, add: true });
  }

  /** Also does whatever the job still owes, even if `edit` changes nothing. `known` saves reading it again. */
  async change(id: string, edit: JobEdit, known?: StoredJob): Promise<Job | undefined> {
    const apply = (job: Job): JobEffect | undefined => {
      const change = new JobChange(job, this.#parts.now());
      edit(change, job);
      return change.finish();
    };
    return (await this.#documents.change(jobKey(id), apply, known))?.doc;
  }

  /** Deletes what is bulky or secret, and leaves the history. */
  async deleteContents(id: string): Promise<void> {
    const { table, logs, blobs } = this.#parts;
    await Promise.all([table.delete(launchKey(id)), logs.delete(id), blobs.deleteAll(`files/${id}/`)]);
  }

  /** The catalogue goes last, so that the sweep can finish what a crash interrupts. */
  async purge(listing: Listing, endedAt?: number): Promise<void> {
    const { table, catalogue } = this.#parts;
    await this.#documents.delete({ key: jobKey(listing.id) });
    await Promise.all([table.deletePartition(partitionOf(listing.id)), this.deleteContents(listing.id)]);
    await catalogue.forget(listing, endedAt);
  }

  async #carryOut(job: Job, effect: JobEffect, stamp: string): Promise<void> {
    const { table, cluster, hosts, catalogue, acts, notifier, work } = this.#parts;
    const { act, reviewInMs, endedAt } = effect;
    // First, so that a broken host is closed before the scheduler hears of its free room.
    await attemptAll(effect.faults ?? [], (fault) => hosts.noteFault(fault));
    const steps = [
      () => cluster.carryOut(job, effect, stamp),
      ...(effect.notify ?? []).map((host) => () => hosts.notify(host, job.id)),
      ...(effect.pages ?? []).map(
        (page) => () => table.update(pageKey(job.id, page.number), { body: pack(page.attempts) }),
      ),
      ...(effect.isRelisted && job.endedAt === undefined
        ? [() => catalogue.setRow(job.id, keptRowOf(job, this.#parts.now()), job.rowVersion ?? 0)]
        : []),
      ...(effect.hasProgressed ? [() => work.post({ kind: 'review', jobs: job.dependents ?? [] })] : []),
      ...(act ? [() => acts.append(act, stamp)] : []),
      ...(reviewInMs === undefined ? [] : [() => work.post({ kind: 'review', jobs: [job.id] }, reviewInMs)]),
    ];
    await attemptAll<() => Promise<unknown>>(steps, (step) => step());
    if (endedAt !== undefined && job.endedAt === endedAt) {
      await catalogue.close(job, endedAt, keptRowOf(job, endedAt));
      if (job.dependents) await work.post({ kind: 'review', jobs: job.dependents });
    }
    if (effect.isAdmitted || endedAt !== undefined) notifier.notify(jobTopic(job.id));
  }
}
