// User and group limits: within one queue, and against those of its ancestors.
import { quote } from '../protocol/describe.ts';
import type { LimitConfig } from './model.ts';
import { isGroupName, isUserName } from './names.ts';
import { type DraftQuota, excessOver, isZero, readQuota, tighter, toQuota } from './quotas.ts';
import { type Located, Section } from './section.ts';

const limitKeys = ['limit', 'users', 'groups', 'maxresources', 'maxapplications'] as const;
const kinds = ['user', 'group'] as const;
type Kind = (typeof kinds)[number];

export interface DraftLimit {
  readonly section: Section<(typeof limitKeys)[number]>;
  readonly names: Readonly<Record<Kind, readonly Located[]>>;
  readonly maxResources: DraftQuota;
  readonly config: LimitConfig;
}

interface Allowance {
  /** The tightest of all the queues so far that list the name. */
  readonly maxResources: DraftQuota;
  /** That of the nearest queue that lists the name. */
  readonly maxApplications: number;
  readonly owner: string;
}

/** What the queues on a path allow each name, the nearest queue first. */
export interface LimitScope {
  readonly allowances: Readonly<Record<Kind, ReadonlyMap<string, Allowance>>>;
  readonly outer: LimitScope | undefined;
}

export function readLimits(owner: Section<'limits'>, types: Set<string>): DraftLimit[] {
  return owner.mappings('limits').map((mapping) => {
    const errorsBefore = owner.problems.errorCount;
    const section = new Section(owner.problems, owner.subject, mapping, limitKeys);
    const names = { user: section.texts('users'), group: section.texts('groups') };
    const maxResources = readQuota(section, 'maxresources', types);
    const config: LimitConfig = {
      description: section.text('limit'),
      users: names.user.map(({ text }) => text),
      groups: names.group.map(({ text }) => text),
      maxResources: toQuota(maxResources),
      maxApplications: section.count('maxapplications'),
    };
    const limit = { section, names, maxResources, config };
    // A value that could not be read is missing now, which is no second fault.
    if (owner.problems.errorCount === errorsBefore) checkComplete(limit);
    return limit;
  });
}

function checkComplete({ section, names, maxResources, config }: DraftLimit): void {
  if (names.user.length === 0 && names.group.length === 0) {
    section.error(section.line, 'this limit applies to nobody; give it users or groups');
  }
  if (maxResources.size > 0 && isZero(maxResources)) {
    section.error(section.lineOf('maxresources'), 'maxresources is all zero; give at least one type more than 0');
  }
  if (maxResources.size === 0 && config.maxApplications === 0) {
    section.error(section.line, 'this limit limits nothing; give it maxresources or maxapplications');
  }
}

function checkNames(limits: readonly DraftLimit[], kind: Kind): void {
  const isValid = kind === 'user' ? isUserName : isGroupName;
  const symbols = kind === 'user' ? '_ : # / . @ -' : '_ : . -';
  const lines = new Map<string, number>();
  for (const { section, names } of limits) {
    for (const { text, line } of names[kind]) {
      const refuse = (cause: string) => section.error(line, `${kind} ${quote(text)} ${cause}`);
      if (text !== '*' && !isValid(text)) {
        refuse(`is not a valid name; start with a letter or _, then use letters, digits and ${symbols}`);
      } else if (lines.has(text)) refuse(`already has a limit on line ${lines.get(text)}; keep one`);
      else if (lines.has('*')) refuse(`comes after "*" (line ${lines.get('*')}); put "*" last`);
      else if (kind === 'group' && text === '*' && lines.size === 0) {
        refuse('needs a named group before it; to limit the queue as a whole, use its max or maxapplications');
      }
      lines.set(text, line);
    }
  }
}

function allowanceIn(scope: LimitScope | undefined, kind: Kind, name: string): Allowance | undefined {
  return scope && (scope.allowances[kind].get(name) ?? allowanceIn(scope.outer, kind, name));
}

function checkAgainst({ section, maxResources, config }: DraftLimit, who: string, reference: Allowance): void {
  const excess = excessOver(maxResources, reference.maxResources);
  if (excess) {
    section.error(
      excess.line,
      `${who} is allowed ${excess.wanted}, but only ${excess.allowed} by ${excess.limit.owner}; lower this limit or raise that one`,
    );
  }
  const allowed = reference.maxApplications;
  if (allowed > 0 && (config.maxApplications === 0 || config.maxApplications > allowed)) {
    section.error(
      section.lineOf('maxapplications'),
      `${who} is allowed ${allowed} applications by ${reference.owner}; give this limit a maxapplications from 1 to ${allowed}`,
    );
  }
}

function allowancesOf(
  limits: readonly DraftLimit[],
  kind: Kind,
  outer: LimitScope | undefined,
): Map<string, Allowance> {
  const allowances = new Map<string, Allowance>();
  const wildcard = allowanceIn(outer, kind, '*');
  for (const limit of limits) {
    // One entry may list thousands of names, most of which share their reference.
    const byNamed = new Map<Allowance | undefined, Allowance>();
    for (const { text } of limit.names[kind]) {
      const named = allowanceIn(outer, kind, text);
      let allowance = byNamed.get(named);
      if (allowance === undefined) {
        const reference = named ?? wildcard;
        if (reference) checkAgainst(limit, `${kind} ${quote(text)}`, reference);
        const maxResources = named ? tighter(named.maxResources, limit.maxResources) : limit.maxResources;
        allowance = { maxResources, maxApplications: limit.config.maxApplications, owner: limit.section.subject };
        byNamed.set(named, allowance);
      }
      allowances.set(text, allowance);
    }
  }
  return allowances;
}

/** Checks one queue's limits, and gives the scope for its children. */
export function checkLimits(
  limits: readonly DraftLimit[],
  queue: { readonly max: DraftQuota; readonly maxApplications: number },
  outer: LimitScope | undefined,
): LimitScope | undefined {
  if (limits.length === 0) return outer;
  for (const kind of kinds) checkNames(limits, kind);
  for (const { section, maxResources, config } of limits) {
    if (queue.maxApplications > 0 && config.maxApplications > queue.maxApplications) {
      section.error(
        section.lineOf('maxapplications'),
        `a limit allows ${config.maxApplications} applications, but the queue only ${queue.maxApplications}; lower the limit`,
      );
    }
    const excess = excessOver(maxResources, queue.max);
    if (excess) {
      section.error(
        excess.line,
        `a limit allows ${excess.wanted}, but the queue's max is ${excess.allowed}; lower the limit or raise the max`,
      );
    }
  }
  return {
    allowances: { user: allowancesOf(limits, 'user', outer), group: allowancesOf(limits, 'group', outer) },
    outer,
  };
}
