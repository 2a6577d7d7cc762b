import { describe, expect, it } from 'vitest';
import { accepted, errorsOf, queueOf, withQueues, withSetting } from './support.ts';

const paths = (queue, above = '') => [
  above + queue.name,
  ...queue.children.flatMap((child) => paths(child, `${above}${queue.name}.`)),
];
const warningsOf = (queue) => accepted(withQueues(queue)).warnings;

describe('a partition', () => {
  it('has defaults', () => {
    expect(accepted(withSetting('name: DeFault')).partition).toMatchObject({
      name: 'default',
      placementRules: [{ name: 'provided', create: false }],
      preemptionEnabled: true,
      quotaPreemptionEnabled: false,
      nodeSortPolicy: 'fair',
      resourceWeights: { vcore: 1, memory: 1 },
    });
  });

  it.each([
    ['name: GPU farm', 'name', 'GPU farm'],
    ['preemption: {enabled: false}', 'preemptionEnabled', false],
    ['preemption: {quotaPreemptionEnabled: true}', 'quotaPreemptionEnabled', true],
    ['nodesortpolicy: {type: binpacking}', 'nodeSortPolicy', 'binpacking'],
    ['nodesortpolicy: BinPacking', 'nodeSortPolicy', 'binpacking'],
    ['nodesortpolicy: {resourceweights: {gpu: 0.5, disk: }}', 'resourceWeights', { gpu: 0.5, disk: 0 }],
  ])('reads %s', (setting, field, value) => {
    expect(accepted(withSetting(setting)).partition[field]).toEqual(value);
  });

  it.each([
    [withSetting('nodesortpolicy: {type: random}'), 'line 2: partition default: there is no node sort policy "random"'],
    ...['-1', '.inf', '.nan', '1e999', 'x'].map((weight) => [
      withSetting(`nodesortpolicy: {resourceweights: {gpu: ${weight}}}`),
      `the weight of "gpu" is "${weight}"`,
    ]),
    ['partitions: [{name: a}]', 'partition a: it has no queues'],
    [
      'partitions:\n- {name: a, queues: []}\n- {name: A, queues: []}',
      'line 3: partition A: it is also defined on line 2',
    ],
    ['partitions:\n- {queues: []}\n- {name: b, queues: [{name: x, parent: 2}]}', 'queue root.x in partition b: '],
  ])('is refused, case %#', (text, message) => {
    expect(errorsOf(text)).toContain(message);
  });

  it.each(['os', 'ldap'])('warns of the %s resolver', (type) => {
    expect(accepted(withSetting(`usergroupresolver: {type: ${type}}`)).warnings).toContain(
      `the ${type} resolver is not used`,
    );
  });
});

describe('root', () => {
  it.each([
    ['[]', ['root']],
    ['[{name: ROOT, queues: [{name: Prod}]}]', ['root', 'root.prod']],
    ['[{name: a}]', ['root', 'root.a']],
    ['[{name: root}, {name: b}]', ['root', 'root.root', 'root.b']],
  ])('is found or inserted in %s', (queues, expected) => {
    const { partition, warnings } = accepted(`partitions: [{queues: ${queues}}]`);
    expect(paths(partition.root)).toEqual(expected);
    expect(partition.root.isParent).toBe(true);
    expect(warnings).toContain('no ACL lets anyone submit');
  });

  it.each(['max: {}', 'guaranteed: {gpu: 1}'])('cannot have %s', (quota) => {
    expect(errorsOf(`partitions: [{queues: [{name: root, resources: {${quota}}}]}]`)).toContain(
      'root takes its size from the nodes',
    );
  });

  it('lends nothing special to a lower queue of its name', () => {
    expect(queueOf('{name: root, resources: {max: {gpu: 1}}}').max).toEqual({ gpu: '1' });
  });
});

describe('a queue', () => {
  it('is a parent by its flag or its children', () => {
    const queues = ['{name: a}', '{name: a, parent: true}', '{name: a, parent: false, queues: [{name: b}]}'];
    expect(queues.map((queue) => queueOf(queue).isParent)).toEqual([false, true, true]);
  });

  it('holds quotas exactly, in raw units', () => {
    expect(
      queueOf('{name: a, resources: {max: {vcore: 0.5, memory: 7Ei}, guaranteed: {memory: 1.5Gi, gpu: 0}}}'),
    ).toMatchObject({
      max: { vcore: '500', memory: '8070450532247928832' },
      guaranteed: { memory: '1610612736', gpu: '0' },
    });
  });

  it('keeps a lone zero as a max, but not as a guarantee', () => {
    const { max, guaranteed } = queueOf('{name: a, resources: {max: {gpu: 0}, guaranteed: {gpu: 0}}}');
    expect([max, guaranteed]).toEqual([{ gpu: '0' }, undefined]);
  });

  const gpus = (key, count) => `resources: {${key}: {gpu: ${count}}}`;
  const twoOf = (setting) => `queues: [{name: x, ${setting}}, {name: y, ${setting}}]`;

  it.each([
    `{name: "team:a/b#1@x_y-z${'q'.repeat(48)}"}`,
    '{name: a, resources: {max: {gpu: 1}, guaranteed: {vcore: 9}}}',
    `{name: a, ${gpus('max', 4)}, ${twoOf(gpus('max', 4))}}`,
    `{name: a, ${gpus('guaranteed', 4)}, ${twoOf(gpus('guaranteed', 2))}}`,
    `{name: a, ${gpus('max', 1)}, queues: [{name: b, resources: {guaranteed: {vcore: 1}}, queues: [{name: c}]}]}`,
    `{name: a, maxapplications: 4, ${twoOf('maxapplications: 4')}}`,
  ])('may be %s', (queue) => {
    expect(errorsOf(withQueues(queue))).toBe('');
  });

  it.each([
    ['{parent: true}', 'it has no name'],
    ['{name: a.b}', 'a name cannot hold a dot'],
    [`{name: ${'q'.repeat(65)}}`, 'a name is 1 to 64'],
    ['{name: "@Recovery@"}', 'the name @recovery@ is reserved'],
    ['{name: a, queues: [{name: b}, {name: B}]}', 'queue root.a.b: it is also defined on line 6'],
    ['{name: a, resources: {max: {vcore: }}}', 'queue root.a: max of "vcore": "" is not a quantity'],
    ['{name: a, resources: {max: {__proto__: 1}}}', 'cannot be named __proto__'],
    [
      '{name: ml, resources: {max: {vcore: 8}, guaranteed: {vcore: 12}}}',
      'line 6: queue root.ml: it guarantees 12 vcore, but its max is 8; lower the guarantee or raise the max',
    ],
    ['{name: a, resources: {max: {m: 9007199254740992}, guaranteed: {m: 9007199254740993}}}', 'it guarantees'],
    [
      `{name: a, ${gpus('max', 0)}, queues: [{name: b, resources: {max: {vcore: 1}}, queues: [{name: c, ${gpus('max', 1)}}]}]}`,
      'queue root.a.b.c: its max is 1 gpu, but that of queue root.a is 0',
    ],
    [`{name: a, ${gpus('max', 1)}, queues: [{name: b, ${gpus('guaranteed', 2)}}]}`, 'the max of queue root.a is 1'],
    [
      `{name: a, ${gpus('guaranteed', 3)}, queues: [{name: b, ${twoOf(gpus('guaranteed', 2))}}]}`,
      'queue root.a: the queues below it guarantee 4 gpu in all, but its own guarantee is 3',
    ],
    ['{name: a, maxapplications: 4, queues: [{name: b}]}', 'queue root.a.b: root.a runs at most 4 applications'],
    ['{name: a, maxapplications: 4, queues: [{name: b, maxapplications: 5}]}', 'a maxapplications from 1 to 4'],
  ])('may not be %s', (queue, message) => {
    expect(errorsOf(withQueues(queue))).toContain(message);
  });

  it.each([
    ['properties: {preemption.delay: 30}', 'preemption.delay is "30", so its default applies; give a duration'],
    ['properties: {application.sort.policy: FAIR}', 'give fifo or fair, in lower case'],
    ['properties: {priority.ofset: 1}', 'has no effect; did you mean priority.offset?'],
    ['childtemplate: {resources: {max: {gpu:1}}}', 'put a space after the colon'],
    ['resources: {max: {Memory: 1}}', 'did you mean memory?'],
    ['submitacl: "ana, bo"', 'what follows the space ("bo") is groups'],
    ['adminacl: "ana,*"', '"*" in adminacl is not a user name and grants nothing'],
    ['childtemplate: {resources: {max: {gpu: unread}}}', 'no effect on a leaf'],
  ])('is warned of %s', (setting, message) => {
    expect(warningsOf(`{name: a, ${setting}}`)).toMatch(/^line 6: (childtemplate of )?queue root.a: .*$/);
    expect(warningsOf(`{name: a, ${setting}}`)).toContain(message);
  });
});

describe('an ACL', () => {
  const nobody = { everyone: false, users: [], groups: [] };

  it.each([
    ['ana,bo eng,ml', { ...nobody, users: ['ana', 'bo'], groups: ['eng', 'ml'] }],
    [' eng', { ...nobody, groups: ['eng'] }],
    ['system:admin,host$ a.b', { ...nobody, users: ['system:admin', 'host$'], groups: ['a.b'] }],
    ['9lives,ana', { ...nobody, users: ['ana'] }],
    [' ', nobody],
    ['', undefined],
    ...['*', ' *', '* ', 'ana *', '* eng'].map((text) => [text, { ...nobody, everyone: true }]),
  ])('reads %j', (text, acl) => {
    expect(queueOf(`{name: a, submitacl: "${text}"}`).submitAcl).toEqual(acl);
  });

  it.each(['a b c', 'a  b', 'a b ', ' * ', 'a\\tb\\tc'])('refuses %j', (text) => {
    expect(errorsOf(withQueues(`{name: a, adminacl: "${text}"}`))).toContain('write "user,user group,group"');
  });
});

describe('a child template', () => {
  const templateOf = (template) =>
    queueOf(`{name: a, parent: true, resources: {max: {gpu: 1}}, childtemplate: ${template}}`).childTemplate;

  it('is read without regard to the hierarchy, less its empty properties', () => {
    expect(
      templateOf('{maxapplications: 2, properties: {a: b, c: }, resources: {max: {gpu: 2}, guaranteed: {gpu: 3}}}'),
    ).toEqual({
      maxApplications: 2,
      properties: { a: 'b' },
      max: { gpu: '2' },
      guaranteed: { gpu: '3' },
    });
  });

  it('is absent if it says nothing', () => {
    expect(templateOf('{maxapplications: 0, properties: {a: ""}, resources: {max: {gpu: }}}')).toBeUndefined();
  });

  it('must have readable quantities', () => {
    expect(() => templateOf('{resources: {max: {gpu: lots}}}')).toThrow('childtemplate of queue root.a: max of "gpu"');
  });
});
