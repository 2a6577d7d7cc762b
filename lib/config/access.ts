import type { Acl, NameFilter, RuleConfig } from './model.ts';
import { isGroupName, isUserName } from './names.ts';
import { compilePattern } from './pattern.ts';

export function aclGrants(acl: Acl | undefined, user: string, groups: readonly string[]): boolean {
  if (acl === undefined) return false;
  return acl.everyone || acl.users.includes(user) || groups.some((group) => acl.groups.includes(group));
}

type Matcher = (name: string) => boolean;

const matchers = new WeakMap<NameFilter, Matcher>();

function matcherOf(filter: NameFilter, isName: Matcher): Matcher {
  let matcher = matchers.get(filter);
  if (matcher === undefined) {
    // Invalid names are dropped only here: a list of nothing else must match nobody, not count as empty.
    const names = new Set(filter.names.filter(isName));
    matcher = filter.pattern === undefined ? (name) => names.has(name) : compilePattern(filter.pattern).test;
    matchers.set(filter, matcher);
  }
  return matcher;
}

function isEmpty(filter: NameFilter): boolean {
  return filter.names.length === 0 && filter.pattern === undefined;
}

/** Whether a placement rule applies to this user. A filter that lists nobody matches everybody. */
export function filterAdmits(filter: RuleConfig['filter'], user: string, groups: readonly string[]): boolean {
  if (filter === undefined) return true;
  const matches =
    (isEmpty(filter.users) && isEmpty(filter.groups)) ||
    matcherOf(filter.users, isUserName)(user) ||
    groups.some(matcherOf(filter.groups, isGroupName));
  return matches === (filter.type === 'allow');
}
