import { describe, expect, it } from 'vitest';
import { fromWireResource } from '../../lib/protocol/wire.ts';
import { aCluster, by, createdAgo, preempting, type Size, START_MS, TestCluster } from './builder.ts';
import type { News } from './news.ts';

const ALL = ['QUEUE', 'APP', 'NODE', 'USERGROUP', 'REQUEST'] as const;
const partition = { placementrules: [{ name: 'provided', create: true }] };
const sizes = ({ records }: News, detail: string) =>
  records.filter((record) => record.eventChangeDetail === detail).map(({ resource }) => fromWireResource(resource));

describe('queue events', () => {
  it('announce configured queues depth first, without the values that they are born with', () => {
    const news = new TestCluster().register({ queues: { p: { max: 1, queues: { x: {} } }, a: {} } });
    expect(news.events(...ALL)).toEqual(['root ADD', 'root.p ADD', 'root.p.x ADD', 'root.a ADD']);
    expect(news.records[0]).toMatchObject({ resource: {}, timestampNano: `${START_MS}000000` });
  });

  it('follow a reload: type, max, guarantee, new queues, and later those that have gone', () => {
    const c = aCluster({ queues: { a: { max: 2 }, b: {} } });
    const news = c.configure({ queues: { a: { guaranteed: 1, queues: { x: { max: 1 } } }, c: {} } });
    expect(news.events('QUEUE')).toEqual([
      'root.a SET QUEUE_TYPE',
      'root.a SET QUEUE_MAX',
      'root.a SET QUEUE_GUARANTEED',
      'root.a.x ADD',
      'root.c ADD',
    ]);
    expect(news.records[0]?.message).toBe('leaf queue: false');
    expect(c.wait(10).events('QUEUE')).toEqual(['root.b REMOVE']);
  });

  it.each<[Size | undefined, Size | undefined, object[]]>([
    [undefined, 1, [{ memory: 1 }]],
    [1, 2, [{ memory: 2 }]],
    [1, 1, []],
    [1, undefined, [{}]],
    [1, { memory: 1, gpu: 0 }, [{ memory: 1, gpu: 0 }]],
  ])('for a quota that goes from %j to %j carry %j', (before, after, carried) => {
    for (const [field, detail] of [
      ['max', 'QUEUE_MAX'],
      ['guaranteed', 'QUEUE_GUARANTEED'],
    ] as const) {
      const c = aCluster({ queues: { a: { [field]: before } } });
      expect(sizes(c.configure({ queues: { a: { [field]: after, maxapplications: 3 } } }), detail)).toEqual(carried);
    }
  });

  it("carry root's new max as nodes come, change and go", () => {
    const c = aCluster();
    const steps = [
      c.node('n', 4),
      c.changeNode('n', 'UPDATE', 4),
      c.changeNode('n', 'UPDATE', 6),
      c.changeNode('n', 'DECOMISSION'),
    ];
    expect(steps.map((news) => sizes(news, 'QUEUE_MAX'))).toEqual([[{ memory: 4 }], [], [{ memory: 6 }], [{}]]);
  });

  it('show dynamic queues from the top down, then their quota tags, then the application', () => {
    const tags = { 'namespace.resourcequota': '{"resources":{"memory":{"value":2}}}' };
    expect(
      aCluster({ partition })
        .submit('p.x', { tags })
        .events(...ALL),
    ).toEqual([
      'p.x ADD APP_NEW',
      'root.p ADD QUEUE_DYNAMIC',
      'root.p.x ADD QUEUE_DYNAMIC',
      'root.p.x SET QUEUE_MAX',
      'root.p.x ADD QUEUE_APP p.x',
    ]);
  });

  it('stop with the request that turns tracking off, and resume with the one that turns it on', () => {
    const c = aCluster();
    expect(c.configure({ queues: { x: {} }, extraConfig: { 'event.trackingEnabled': 'false' } }).records).toEqual([]);
    expect(c.node('n', 1).records).toEqual([]);
    expect(c.configure({ queues: { x: {}, y: {} } }).events(...ALL)).toEqual(['root.y ADD']);
  });
});

describe('application and node events', () => {
  it('tell the life of an application in order', () => {
    const c = aCluster({ nodes: { n: 1 } });
    expect(c.ask('a', 'k', 1).events(...ALL)).toEqual([
      'a SET APP_ACCEPTED',
      'a ADD APP_REQUEST k',
      'n ADD NODE_ALLOC k',
      'a SET APP_RUNNING',
      'ana ADD UG_USER_RESOURCE root.a',
      'a ADD APP_ALLOC k',
    ]);
    expect(c.release('k').events(...ALL)).toEqual([
      'ana REMOVE UG_USER_RESOURCE root.a',
      'a SET APP_COMPLETING',
      'a REMOVE ALLOC_CANCEL k',
      'n REMOVE NODE_ALLOC k',
      'a REMOVE REQUEST_CANCEL k',
    ]);
    expect(c.wait(4 * 86_400).events(...ALL)).toEqual([
      'a SET APP_COMPLETED',
      'root.a REMOVE QUEUE_APP a',
      'a REMOVE',
      'a SET APP_EXPIRED',
    ]);
  });

  it('give the reason for a rejection', () => {
    const news = aCluster().submit('nowhere');
    expect(news.events(...ALL)).toEqual(['nowhere ADD APP_NEW', 'nowhere SET APP_REJECT']);
    expect(`nowhere: ${news.records[1]?.message}`).toBe(news.rejected);
  });

  it.each<[string, (c: TestCluster) => News]>([
    ['ALLOC_CANCEL', (c) => c.release('k', 'UNKNOWN_TERMINATION_TYPE')],
    ['ALLOC_CANCEL', (c) => c.releaseAll('a', 'TIMEOUT')],
    ['ALLOC_CANCEL', (c) => c.remove('a')],
    ['ALLOC_TIMEOUT', (c) => c.release('k', 'TIMEOUT')],
    ['ALLOC_PREEMPT', (c) => c.release('k', 'PREEMPTED_BY_SCHEDULER')],
    ['ALLOC_REPLACED', (c) => c.confirm(c.ask('a', 'm', 1, { taskGroupName: 't' }))],
    ['ALLOC_NODEREMOVED', (c) => c.changeNode('n', 'DECOMISSION')],
  ])('end an allocation with %s, and take it off its node (%#)', (detail, end) => {
    const c = aCluster({ nodes: { n: 1 } });
    c.ask('a', 'k', 1, { taskGroupName: 't', placeholder: true });
    expect(end(c).events('APP', 'NODE')).toEqual(
      expect.arrayContaining([`a REMOVE ${detail} k`, 'n REMOVE NODE_ALLOC k']),
    );
  });

  it("put a removed application's own REMOVE last", () => {
    const c = aCluster({ nodes: { n: 1 } });
    c.ask('a', 'k1..2', 1);
    expect(
      c
        .remove('a')
        .events(...ALL)
        .slice(-3),
    ).toEqual(['a SET APP_COMPLETED', 'root.a REMOVE QUEUE_APP a', 'a REMOVE']);
  });

  it('name the cause of a placeholder timeout', () => {
    const c = aCluster({ nodes: { n: 1 } });
    c.ask('a', 'ph1..2', 1, { taskGroupName: 't', placeholder: true });
    const news = c.wait(900);
    expect(news.events('APP')).toEqual(['a SET APP_RESUMING', 'a REMOVE REQUEST_TIMEOUT ph2']);
    expect(news.records[0]?.message).toBe('ResourceReservationTimeout');
  });

  it.each([
    ['QUEUE', { maxapplications: 1 }],
    ['QUOTA', { limits: [{ users: ['ana'], maxapplications: 1 }] }],
  ])('say once that a %s limit holds an application back, and once that it has stopped', (kind, limit) => {
    const c = aCluster({ queues: { a: limit }, nodes: { n: 9 } });
    const gates = (news: News) => news.events('APP').filter((event) => event.includes(kind));
    c.ask('a', 'k1', 1);
    expect(gates(c.ask('a#2', 'held1', 1))).toEqual([`a#2 APP_CANNOTRUN_${kind}`]);
    expect(gates(c.together(() => [c.ask('a#2', 'held2', 1), c.ask('a', 'k2', 1)]))).toEqual([]);
    expect(gates(c.release('k1..2'))).toEqual([`a#2 APP_RUNNABLE_${kind}`]);
  });

  it('tell the life of a node, and only its changes', () => {
    const c = aCluster();
    const flow = (news: News) => news.events('NODE', 'QUEUE');
    expect(flow(c.node('n', 1))).toEqual(['n SET NODE_SCHEDULABLE', 'root SET QUEUE_MAX', 'n ADD']);
    expect(flow(c.changeNode('n', 'UPDATE', 2))).toEqual(['n SET NODE_CAPACITY', 'root SET QUEUE_MAX']);
    expect(c.changeNode('n', 'DRAIN_NODE').records).toMatchObject([{ message: 'schedulable: false' }]);
    expect(flow(c.changeNode('n', 'DRAIN_NODE'))).toEqual([]);
    expect(flow(c.foreign('f', 1, 'n'))).toEqual(['n ADD NODE_ALLOC f']);
    expect(flow(c.foreign('f', 2, 'n'))).toEqual([]);
    expect(flow(c.changeNode('n', 'DECOMISSION'))).toEqual([
      'n SET NODE_SCHEDULABLE',
      'n REMOVE NODE_ALLOC f',
      'root SET QUEUE_MAX',
      'n REMOVE NODE_DECOMISSION',
    ]);
  });
});

describe('request events', () => {
  const messages = ({ records }: News) => records.flatMap(({ type, message }) => (type === 'REQUEST' ? message : []));

  it.each([
    [{ max: 2 }, /over the headroom of queue root.a/],
    [{ max: 2, limits: [{ users: ['ana'], maxresources: { memory: 2 } }] }, /over its user's or group's limit/],
  ])('say once that an ask is over %j, and once that it fits', (quota, message) => {
    const c = aCluster({ queues: { a: quota }, nodes: { n: 9 } });
    c.ask('a', 'first', 1);
    const said = messages(c.ask('a', 'k', 2));
    expect(said).toEqual([expect.stringMatching(message)]);
    expect(said[0]).toContain('requested map[memory:2], available map[memory:1]');
    expect(messages(c.wait(60))).toEqual([]);
    expect(messages(c.release('first'))).toEqual([expect.stringMatching(/within .* again/)]);
  });

  it.each(['k'.repeat(1024), 'é'.repeat(600)])('are cut to 1,024 bytes, between characters (%#)', (key) => {
    const [message = ''] = messages(aCluster({ queues: { a: { max: 1 } } }).ask('a', key, 2));
    expect(message.slice(-4)).toBe(`${key[0]}...`);
    expect(Buffer.byteLength(message)).toBeOneOf([1023, 1024]);
  });

  it('name the preemptor of each victim, before the reservation', () => {
    const c = aCluster({ queues: { a: { guaranteed: 1 }, b: {} }, nodes: { n: 1 } });
    c.ask('b', 'v', 1);
    const news = c.ask('a', 'k', 1, { ...preempting, ...createdAgo(30) });
    expect(news.events('REQUEST', 'NODE')).toEqual(['v b', 'n ADD NODE_RESERVATION k']);
    expect(messages(news)).toEqual(['Preempted by k from application a in root.a']);
  });
});

describe('user and group events', () => {
  const limit = (who: object, maxapplications = 5) => ({ ...who, maxapplications });
  const limited = (...limits: object[]) => ({ queues: { a: { limits } }, nodes: { n: 9 } });

  it('link an application to its group, and charge and discharge both', () => {
    const c = aCluster(limited(limit({ groups: ['eng'] })));
    c.submit('a', by('ana', 'eng'));
    expect(c.ask('a', 'k', 2).events('USERGROUP')).toEqual([
      'eng SET UG_APP_LINK a',
      'ana ADD UG_USER_RESOURCE root.a',
      'eng ADD UG_GROUP_RESOURCE root.a',
    ]);
    const shrunk = c.ask('a', 'k', 1);
    expect(shrunk.events(...ALL)).toEqual([
      'ana REMOVE UG_USER_RESOURCE root.a',
      'eng REMOVE UG_GROUP_RESOURCE root.a',
    ]);
    expect(sizes(shrunk, 'UG_USER_RESOURCE')).toEqual([{ memory: 1 }]);
    expect(c.release('k').events('USERGROUP')).toContain('eng REMOVE UG_APP_LINK a');
  });

  it('repeat the limits on each load, then those that have gone, then a wildcard for each known user', () => {
    const c = aCluster(limited(limit({ users: ['bo'] }), limit({ groups: ['ana'] })));
    c.ask('a', 'k', 1);
    expect(c.configure(limited(limit({ users: ['cy'] }), limit({ users: ['*'] }))).events('USERGROUP')).toEqual([
      'cy SET UG_USER_LIMIT root.a',
      'ana REMOVE UG_GROUP_LIMIT root.a',
      'bo REMOVE UG_USER_LIMIT root.a',
      'ana SET UG_USER_LIMIT root.a',
      'ana REMOVE UG_APP_LINK a',
    ]);
  });
});
