import type { LimitConfig } from '../../config/model.ts';
import { type Bound, boundOf } from '../resources/bound.ts';
import { Total } from '../resources/total.ts';
import type { ResourceTypes } from '../resources/types.ts';
import type { Application } from './application.ts';
import type { Queue } from './queue.ts';

export const WILDCARD = '*';

export interface Limit {
  readonly resources: Bound | undefined;
  /** Zero is unlimited. */
  readonly applications: number;
}

/** The user and group limits of one queue, by name and in file order. */
export class QueueLimits {
  readonly users = new Map<string, Limit>();
  readonly groups = new Map<string, Limit>();

  /** Queues without limits share one object, because dynamic queues come by the thousand. */
  static of(entries: readonly LimitConfig[], types: ResourceTypes): QueueLimits {
    if (entries.length === 0) return NO_LIMITS;
    const limits = new QueueLimits();
    for (const entry of entries) {
      const limit = { resources: boundOf(entry.maxResources, types), applications: entry.maxApplications };
      for (const user of entry.users) limits.users.set(user, limit);
      for (const group of entry.groups) limits.groups.set(group, limit);
    }
    return limits;
  }

  forUser(user: string): Limit | undefined {
    return this.users.get(user) ?? this.users.get(WILDCARD);
  }

  /** The first group in the file that the user is in. The wildcard always stands last. */
  groupAmong(memberships: readonly string[]): string | undefined {
    for (const group of this.groups.keys()) if (group === WILDCARD || memberships.includes(group)) return group;
    return undefined;
  }
}

const NO_LIMITS = new QueueLimits();

/** What one user or one tracked group uses under one queue. It lives while an application refers to it. */
export class Account {
  readonly kind: 'user' | 'group';
  readonly name: string;
  readonly queue: Queue;
  readonly allocated = new Total();
  readonly signalled = new Total();
  /** The applications that count against `maxapplications`. */
  readonly running = new Set<Application>();
  limit: Limit | undefined = undefined;
  applications = 0;
  /** The index's own data about it. */
  cache: unknown = undefined;

  constructor(kind: 'user' | 'group', name: string, queue: Queue) {
    this.kind = kind;
    this.name = name;
    this.queue = queue;
    this.readLimit();
  }

  get quota(): Bound | undefined {
    return this.limit?.resources;
  }

  get freeSlots(): number {
    return this.limit?.applications ? this.limit.applications - this.running.size : Infinity;
  }

  readLimit(): void {
    const { limits } = this.queue;
    this.limit = this.kind === 'user' ? limits.forUser(this.name) : limits.groups.get(this.name);
  }
}
