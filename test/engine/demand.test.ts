import { describe, expect, it } from 'vitest';
import { aCluster, by, createdAgo, inGang, pinnedTo, preempting, START_MS, selecting, tagged } from './builder.ts';

describe('demand', () => {
  it('counts waiting asks by shape and constraint, from zero nodes to none waiting', () => {
    const c = aCluster();
    c.ask('a', 'a1..2', 2);
    c.ask('b', 'b1', 2);
    c.ask('b', 'gpu', 2, tagged({ 'fairlead/selector': 'gpu', 'fairlead/tolerations': 'spot' }));
    expect(c.demand().shapes).toEqual([
      { resource: { memory: 2 }, count: 3, placeable: 0 },
      { resource: { memory: 2 }, count: 1, placeable: 0, selector: 'gpu', tolerations: 'spot' },
    ]);
    c.node('n', 8, { gpu: '' });
    expect(c.demand()).toEqual({ shapes: [], idleNodes: [] });
  });

  it.each([
    ['a max', { max: 5 }],
    ['a user limit', { limits: [{ users: ['*'], maxresources: { memory: 5 } }] }],
    ['a group limit', { limits: [{ groups: ['ana'], maxresources: { memory: 5 } }] }],
    ['maxapplications', { maxapplications: 2 }],
  ])('stays within %s, over all applications', (_, quota) => {
    const c = aCluster({ queues: { a: quota } });
    for (const n of [1, 2, 3, 4]) c.ask(`a#${n}`, `k${n}`, 2);
    expect(c.demand().shapes).toMatchObject([{ count: 2 }]);
  });

  it('leaves out asks that await victims or a placeholder, require a node, or lack the rest of their gang', () => {
    const c = aCluster({ queues: { a: { guaranteed: 2 }, b: {} }, nodes: { n: 2 } });
    c.ask('b', 'v', 2);
    c.ask('a', 'k', 2, { ...preempting, ...createdAgo(30) });
    c.ask('b', 'pinned', 1, pinnedTo('absent'));
    c.ask('b', 'g1', 1, inGang(2));
    c.ask('b', 'ph', 3, { taskGroupName: 't', placeholder: true });
    c.ask('b', 'm', 3, { taskGroupName: 't' });
    expect(c.demand().shapes).toEqual([{ resource: { memory: 3 }, count: 1, placeable: 0 }]);
  });

  it("says how many of a gang's members would fit today, and does not call their nodes idle", () => {
    const c = aCluster({ nodes: { small: 1 } });
    c.node('n', 5, { 'si/zone': 'x' });
    c.ask('a', 'g1..4', 2, inGang(4, { 'fairlead/gang-same': 'si/zone' }));
    expect(c.demand()).toEqual({
      shapes: [{ resource: { memory: 2 }, count: 4, placeable: 2, gang: { size: 4, same: 'si/zone' } }],
      idleNodes: [{ nodeID: 'small', idleSince: START_MS }],
    });
  });

  it('calls a node idle from the moment its last work ended', () => {
    const c = aCluster({ nodes: { 'n1..3': 2 } });
    c.ask('a', 'k', 2);
    c.ask('a', 'choosy', 1, selecting('gpu'));
    c.foreign('system', 1, 'n2', 'static');
    c.foreign('guest', 1, 'n3');
    c.wait(7);
    c.release('k');
    c.wait(7);
    expect(c.demand().idleNodes).toEqual([
      { nodeID: 'n1', idleSince: START_MS + 7000 },
      { nodeID: 'n2', idleSince: START_MS },
    ]);
  });
});

describe('accounting', () => {
  const seconds = (memory: number) => ({ resourceSeconds: { memory } });

  it('adds up ended, resized and running work for every queue and user', () => {
    const c = aCluster({ queues: { p: { queues: { x: {}, y: {} } } }, nodes: { n: 9 } });
    c.submit('p.y', by('bo'));
    c.ask('p.x', 'ended', 2);
    c.ask('p.y', 'resized', 1);
    c.ask('p.y', 'waiting', 99);
    c.wait(10);
    c.remove('p.x');
    c.ask('p.y', 'resized', 4);
    c.wait(0.5);
    expect(c.accounting()).toEqual({
      queues: { root: seconds(32), 'root.p': seconds(32), 'root.p.x': seconds(20), 'root.p.y': seconds(12) },
      users: { ana: seconds(20), bo: seconds(12) },
    });
  });

  it('outlives a dynamic queue', () => {
    const c = aCluster({ partition: { placementrules: [{ name: 'user', create: true }] }, nodes: { n: 9 } });
    for (const key of ['first', 'second']) {
      c.submit('job');
      c.ask('job', key, 1);
      c.wait(3);
      c.remove('job');
      c.wait(60);
    }
    expect(c.accounting().queues['root.ana']).toEqual(seconds(6));
  });

  it.each<[string, (c: ReturnType<typeof aCluster>) => { finished: unknown[] }, string]>([
    ['released', (c) => c.release('k', 'TIMEOUT'), 'TIMEOUT'],
    ['removed with its application', (c) => c.remove('a'), 'STOPPED_BY_RM'],
    ['lost with its node', (c) => c.changeNode('n', 'DECOMISSION'), 'STOPPED_BY_RM'],
    ['wiped by a registration', (c) => c.register(), 'STOPPED_BY_RM'],
  ])('reports an allocation that is %s', (_, end, terminationType) => {
    const c = aCluster({ nodes: { n: 2 } });
    c.ask('a', 'k', 2);
    c.wait(5);
    const who = { allocationKey: 'k', applicationID: 'a', user: 'ana', queue: 'root.a', nodeID: 'n' };
    expect(end(c).finished).toEqual([
      { ...who, resource: { memory: 2 }, start: START_MS, end: START_MS + 5000, terminationType },
    ]);
  });
});
