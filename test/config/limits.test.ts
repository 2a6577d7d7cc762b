import { expect, it } from 'vitest';
import { accepted, errorsOf, queueOf, withQueues } from './support.ts';

const apps = (who, count = 1) => `{${who}, maxapplications: ${count}}`;
const gpus = (who, count) => `{${who}, maxresources: {gpu: ${count}}}`;
const [ana, bo, anyone, eng] = ['users: [ana]', 'users: [bo]', 'users: ["*"]', 'groups: [eng]'];

/** Queues nested in each other, one for each list of limits. */
const nested = (...levels) =>
  withQueues(levels.reduceRight((inner, list) => `{name: q, limits: [${list}], queues: [${inner}]}`, ''));

it('reads limits', () => {
  const list =
    '[{limit: few, users: [sue, "*"], groups: [eng, "*"], maxresources: {vcore: 1, gpu: 0}, maxapplications: 2}]';
  expect(queueOf(`{name: a, limits: ${list}}`).limits).toEqual([
    {
      description: 'few',
      users: ['sue', '*'],
      groups: ['eng', '*'],
      maxResources: { vcore: '1000', gpu: '0' },
      maxApplications: 2,
    },
  ]);
});

it("gives root the partition's limits, which must agree with its own", () => {
  const file = (own) => `partitions: [{limits: [${apps(ana)}], queues: [{name: root, limits: [${own}]}]}]`;
  for (const own of ['', apps(ana)])
    expect(accepted(file(own)).partition.root.limits).toMatchObject([{ users: ['ana'] }]);
  expect(errorsOf(file(apps(bo)))).toContain('its limits differ from those of queue root');
});

it.each([
  ['{maxapplications: 1}', 'applies to nobody'],
  [`{${ana}}`, 'limits nothing'],
  [gpus(ana, 0), 'maxresources is all zero'],
  [gpus(ana, 'x'), 'is not a quantity'],
  [apps('users: [9lives]'), 'user "9lives" is not a valid name'],
  [apps('groups: [a@b]'), 'group "a@b" is not a valid name'],
  [[apps(ana), apps(ana)], 'user "ana" already has a limit'],
  [[apps(anyone), apps(anyone)], 'user "*" already has a limit'],
  [[apps(anyone), apps(ana)], 'user "ana" comes after "*"'],
  [apps('groups: [eng, "*", ml]'), 'group "ml" comes after "*"'],
  [apps('groups: ["*"]'), 'needs a named group before it'],
  [apps(ana, 5), 'a limit allows 5 applications, but the queue only 4'],
  [gpus(ana, 5), "a limit allows 5 gpu, but the queue's max is 4"],
])('refuses %s with one error', (list, message) => {
  const errors = errorsOf(withQueues(`{name: a, maxapplications: 4, resources: {max: {gpu: 4}}, limits: [${list}]}`));
  expect(errors).toMatch(/^line 6: queue root.a: .*$/);
  expect(errors).toContain(message);
});

it.each([
  ['another name above', [gpus(bo, 1), gpus(ana, 2)]],
  ['a group of the same name above', [gpus('groups: [ana]', 1), gpus(ana, 2)]],
  ['its own name above, in place of a nearer wildcard', [gpus(ana, 5), gpus(anyone, 1), gpus(ana, 5)]],
  ['names in another case', [[apps(ana), apps('users: [Ana]')]]],
])('accepts a limit with %s', (_, levels) => {
  expect(errorsOf(nested(...levels))).toBe('');
});

it("does not hold a limit against an ancestor's max", () => {
  expect(
    errorsOf(withQueues(`{name: a, resources: {max: {gpu: 1}}, queues: [{name: b, limits: [${gpus(ana, 2)}]}]}`)),
  ).toBe('');
});

it.each([
  [[gpus(ana, 1), gpus(ana, 2)], 'queue root.q.q: user "ana" is allowed 2 gpu, but only 1 by queue root.q;'],
  [[gpus(eng, 1), '', gpus(eng, 2)], 'group "eng" is allowed 2 gpu'],
  [[gpus(anyone, 1), gpus(ana, 2)], 'but only 1 by queue root.q;'],
  [[gpus(ana, 1), `{${ana}, maxresources: {vcore: 1}}`, gpus(ana, 2)], 'queue root.q.q.q: user "ana" is allowed 2 gpu'],
  [[apps(ana, 2), apps(bo, 9), apps('users: [bo, ana]', 5)], 'user "ana" is allowed 2 applications by queue root.q;'],
  [[apps(anyone, 2), gpus(ana, 1)], 'give this limit a maxapplications from 1 to 2'],
])('refuses the levels %j', (levels, message) => {
  expect(errorsOf(nested(...levels))).toContain(message);
});
