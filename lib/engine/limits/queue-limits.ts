import type { LimitConfig } from '../../config/model.ts';
import { type Bound, boundOf } from '../resources/bound.ts';
import type { ResourceTypes } from '../resources/types.ts';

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

  constructor(entries: readonly LimitConfig[], types: ResourceTypes) {
    for (const entry of entries) {
      const limit = { resources: boundOf(entry.maxResources, types), applications: entry.maxApplications };
      for (const user of entry.users) this.users.set(user, limit);
      for (const group of entry.groups) this.groups.set(group, limit);
    }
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
