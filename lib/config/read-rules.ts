// Placement rules and their filters.
import { quote, suggest } from '../protocol/describe.ts';
import { limits } from '../protocol/limits.ts';
import type { NameFilter, QueueConfig, RuleConfig } from './model.ts';
import { isGroupName, isUserName, queueNameProblem } from './names.ts';
import type { Totals } from './read-queues.ts';
import { Section } from './section.ts';

const ruleKeys = ['name', 'create', 'value', 'parent', 'filter'] as const;
const filterKeys = ['type', 'users', 'groups'] as const;
const ruleNames = ['provided', 'user', 'fixed', 'tag'] as const;

type RuleSection = Section<(typeof ruleKeys)[number]>;
type FilterSection = Section<(typeof filterKeys)[number]>;

function readNames(filter: FilterSection, key: 'users' | 'groups', totals: Totals): NameFilter {
  const isValid = key === 'users' ? isUserName : isGroupName;
  const entries = filter.texts(key);
  for (const entry of entries.filter(({ text }) => !isValid(text))) {
    const what = `${quote(entry.text)} in the filter's ${key}`;
    if (entries.length > 1) {
      filter.warn(entry.line, `${what} is not a name and matches nobody; a pattern must be the list's only entry`);
    } else if (/[\^$*+?()[{}|]/.test(entry.text)) {
      const problem = totals.patterns.spend(entry.text);
      // Reading stops here, or a file could go on compiling past its budget.
      if (problem) filter.problems.stop(entry.line, `${filter.subject}: the pattern ${quote(entry.text)} ${problem}`);
      return { names: [], pattern: entry.text };
    } else filter.error(entry.line, `${what} is neither a valid name nor a pattern; correct it`);
  }
  return { names: entries.map(({ text }) => text) };
}

function readFilter(rule: RuleSection, totals: Totals): RuleConfig['filter'] {
  if (!rule.has('filter')) return undefined;
  const filter = rule.section('filter', filterKeys);
  const type = filter.text('type').toLowerCase();
  if (!['', 'allow', 'deny'].includes(type)) {
    filter.error(filter.lineOf('type'), `the filter's type is ${quote(type)}; write allow or deny`);
  }
  const [users, groups] = [readNames(filter, 'users', totals), readNames(filter, 'groups', totals)];
  return { type: type === 'deny' ? 'deny' : 'allow', users, groups };
}

function isFullPath(value: string): boolean {
  return value === 'root' || value.startsWith('root.');
}

function valueProblem({ name, value, parent }: RuleConfig): string | undefined {
  if (name !== 'fixed' && name !== 'tag') return undefined;
  if (value === '') return `a ${name} rule needs a value; give it the ${name === 'tag' ? "tag's name" : 'queue'}`;
  if (name === 'tag') return undefined;
  if (parent && isFullPath(value))
    return `${quote(value)} is a full path; remove the parent rule, or give a relative name`;
  const problem = value.split('.').map(queueNameProblem).find(Boolean);
  return problem && `${quote(value)} is not a queue path: ${problem}`;
}

function readRule(rule: RuleSection, depth: number, totals: Totals): RuleConfig {
  if (depth > limits.ruleDepth) {
    rule.problems.stop(rule.line, `${rule.subject}: a chain has at most ${limits.ruleDepth} rules; shorten it`);
  }
  const written = rule.text('name');
  const name = ruleNames.find((known) => known === written.toLowerCase());
  if (name === undefined && (rule.has('name') || rule.keysKnown)) {
    const cause = written === '' ? 'the rule has no name' : `there is no rule named ${quote(written)}`;
    rule.error(rule.lineOf('name'), `${cause}; ${suggest(written, ruleNames)}`);
  }
  const config: RuleConfig = {
    name: name ?? 'provided',
    create: rule.boolean('create') ?? false,
    value: rule.text('value').toLowerCase(),
    parent: rule.has('parent') ? readRule(rule.section('parent', ruleKeys), depth + 1, totals) : undefined,
    filter: readFilter(rule, totals),
  };
  const problem = valueProblem(config);
  if (problem !== undefined) rule.error(rule.lineOf('value'), problem);
  return config;
}

/** Follows the `fixed` rules at the inner end of a chain through the configured queues. */
function fixedPathProblem(top: RuleConfig, root: QueueConfig): string | undefined {
  const chain: RuleConfig[] = [];
  for (let rule: RuleConfig | undefined = top; rule; rule = rule.parent) chain.unshift(rule);
  const firstOther = chain.findIndex(({ name }) => name !== 'fixed');
  if (firstOther === 0) return undefined;
  const isWholeChain = firstOther === -1;
  const joined = (isWholeChain ? chain : chain.slice(0, firstOther)).map(({ value }) => value).join('.');
  const parts = joined.split('.').slice(isFullPath(joined) ? 1 : 0);
  if (parts.length >= limits.queueDepth) return `queues nest at most ${limits.queueDepth} deep; shorten the path`;

  let queue = root;
  let path = 'root';
  for (const part of parts) {
    if (!queue.isParent) return `queue ${path} is a leaf, so nothing can go below it; give it parent: true`;
    const child = queue.children.find(({ name }) => name === part);
    path = `${path}.${part}`;
    if (!child)
      return top.create ? undefined : `queue ${path} is not configured; add it, or give the rule create: true`;
    queue = child;
  }
  if (isWholeChain)
    return queue.isParent ? `queue ${path} is a parent and takes no applications; name a leaf` : undefined;
  return queue.isParent ? undefined : `queue ${path} is a leaf, so nothing can go below it; give it parent: true`;
}

export function readRules(partition: Section<'placementrules'>, root: QueueConfig, totals: Totals): RuleConfig[] {
  const { problems } = partition;
  const listed = partition.mappings('placementrules');
  if (listed.length === 0) return [{ name: 'provided', create: false, value: '' }];
  if (listed.length > limits.rulesPerPartition) {
    const message = `it has over ${limits.rulesPerPartition} placement rules; a tag rule can stand for many fixed ones`;
    problems.stop(partition.lineOf('placementrules'), `${partition.subject}: ${message}`);
  }
  return listed.map((mapping, index) => {
    const errorsBefore = problems.errorCount;
    const rule = new Section(problems, `placement rule ${index + 1} of ${partition.subject}`, mapping, ruleKeys);
    const config = readRule(rule, 1, totals);
    const problem = problems.errorCount === errorsBefore ? fixedPathProblem(config, root) : undefined;
    if (problem !== undefined) rule.error(rule.lineOf('value'), problem);
    return config;
  });
}
