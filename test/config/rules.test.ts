import { describe, expect, it } from 'vitest';
import { aclGrants, filterAdmits } from '../../lib/config/access.ts';
import { limits } from '../../lib/protocol/limits.ts';
import { accepted, errorsOf, repeated, withSetting } from './support.ts';

const withRule = (rule) => withSetting(`placementrules: [${rule}]`);
const fixed = (value, more = '') => `{name: fixed, value: "${value}", ${more}}`;

describe('a placement rule', () => {
  it('is read in lower case, with its parents', () => {
    const rule = '{name: Tag, value: NameSpace, create: yes, parent: {name: FIXED, value: Root.Branch}}';
    expect(accepted(withRule(rule)).partition.placementRules).toEqual([
      { name: 'tag', value: 'namespace', create: true, parent: { name: 'fixed', value: 'root.branch', create: false } },
    ]);
  });

  it.each([
    fixed('leaf'),
    fixed('root.team.a'),
    fixed('branch.new.deeper', 'create: true'),
    fixed('rootless', `create: true, parent: ${fixed('branch')}`),
    fixed('a', `parent: ${fixed('team', `parent: ${fixed('root')}`)}`),
    fixed('nowhere', 'parent: {name: user}'),
    `{name: user, parent: ${fixed('team')}}`,
    `{name: user, parent: ${fixed('root')}}`,
  ])('may be %s', (rule) => {
    expect(errorsOf(withRule(rule))).toBe('');
  });

  it.each([
    ['{create: true}', 'the rule has no name'],
    ['{name: provide}', 'did you mean provided?'],
    ['{name: recovery}', 'there is no rule named "recovery"'],
    ['{name: user, parent: {name: test}}', 'there is no rule named "test"'],
    ['{name: tag}', 'a tag rule needs a value'],
    ['{name: fixed}', 'a fixed rule needs a value'],
    [fixed('root..a'), 'is not a queue path'],
    [fixed('@recovery@', 'create: true'), 'is reserved'],
    [fixed('root.leaf', 'parent: {name: user}'), 'is a full path; remove the parent rule'],
    [fixed('rootless'), 'queue root.rootless is not configured'],
    [fixed('root'), 'queue root is a parent'],
    [fixed('team'), 'queue root.team is a parent'],
    [fixed('leaf.below', 'create: true'), 'queue root.leaf is a leaf'],
    [`{name: user, create: true, parent: ${fixed('leaf')}}`, 'queue root.leaf is a leaf'],
    [`{name: user, parent: ${fixed('new', 'create: true')}}`, 'queue root.new is not configured'],
    [
      fixed(
        repeated(limits.queueDepth, () => 'q', '.'),
        'create: true',
      ),
      'nest at most 32 deep',
    ],
    [`${'{name: user, parent: '.repeat(limits.ruleDepth + 1)}${'}'.repeat(limits.ruleDepth + 1)}`, 'at most 8 rules'],
    ['{name: user, filter: {type: maybe}}', 'write allow or deny'],
    ['{name: user, filter: {users: ["*"]}}', 'to match everyone, leave the list out'],
    ['{name: user, filter: {groups: [a b]}}', 'neither a valid name nor a pattern'],
  ])('may not be %s', (rule, message) => {
    const errors = errorsOf(withRule(rule));
    expect(errors).toMatch(/^line 2: placement rule 1 of partition default: .*$/);
    expect(errors).toContain(message);
  });
});

describe('a filter', () => {
  const withFilter = (filter) => withRule(`{name: user, filter: ${filter}}`);
  const filterOf = (filter) => accepted(withFilter(filter)).partition.placementRules[0].filter;

  it.each([
    ['~', 'ana', [], true],
    ['{}', 'ana', [], true],
    ['{type: deny}', 'ana', [], false],
    ['{users: [ana, bo]}', 'bo', [], true],
    ['{users: [ana]}', 'Ana', [], false],
    ['{users: [a.a]}', 'ana', [], false],
    ['{users: [ana], groups: [eng]}', 'bo', ['ml', 'eng'], true],
    ['{type: DENY, groups: ["^ex"]}', 'ana', ['external'], false],
    ['{type: deny, groups: ["^ex"]}', 'ana', ['annex'], true],
    ['{users: ["dev*"]}', 'adele', [], true],
    ['{users: [host$]}', 'host$', [], true],
    ['{users: [host$]}', 'host', [], false],
    ['{groups: ["a.*", "b.*"]}', 'ana', ['a.*', 'ab'], false],
    ['{users: ["^(a+)+$"]}', `${'a'.repeat(1000)}b`, [], false],
  ])('%s judges a user, case %#', (filter, user, groups, admitted) => {
    expect(filterAdmits(filterOf(filter), user, groups)).toBe(admitted);
  });

  it('warns of a pattern among names', () => {
    expect(accepted(withFilter('{users: [ana, "b.*"]}')).warnings).toContain(
      '"b.*" in the filter\'s users is not a name',
    );
  });

  it.each([
    ['is not an RE2 expression', '(open'],
    ['is not an RE2 expression', '(a)\\1'],
    ['is not an RE2 expression', '((a{100}){100}){100}'],
    ['past 8192 characters', `${'a'.repeat(limits.patternLength)}+`],
    ['too long for its repeat counts', `(?:${'(a|b)'.repeat(200)}){1000}`],
    ['past 2000 instructions', '[ab]{1000}[cd]{1000}'],
    ['past 16 Unicode classes', `(?i)${'[B-\\x{1e942}]'.repeat(17)}`],
  ])('is refused if its pattern %s', (message, pattern) => {
    expect(errorsOf(withFilter(`{users: ['${pattern}']}`))).toContain(message);
  });
});

it('grants by an ACL to everyone, a user or a group', () => {
  const acl = { everyone: false, users: ['ana'], groups: ['eng'] };
  expect([
    aclGrants(acl, 'ana', []),
    aclGrants(acl, 'bo', ['ml', 'eng']),
    aclGrants({ ...acl, everyone: true }, 'bo', []),
  ]).toEqual([true, true, true]);
  expect([aclGrants(acl, 'eng', ['ana']), aclGrants(undefined, 'ana', [])]).toEqual([false, false]);
});
