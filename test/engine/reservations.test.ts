import { describe, expect, it } from 'vitest';
import { aCluster, createdAgo, pinnedTo, type Queues } from './builder.ts';

/** Two nodes of 4 with 2 free on each, so that an ask of 3 has headroom and no room. */
function fragmented(queues?: Queues) {
  const c = aCluster({ queues, nodes: { 'n1..2': 4 } });
  c.ask('b', 'b1..2', 2);
  return c;
}

describe('a reservation', () => {
  it('is made once the ask is over 2 s old, and tells the RM nothing', () => {
    const c = fragmented();
    c.ask('a', 'big', 3);
    expect(c.engine.dueAt()).toBe(c.now + 2001);
    expect(c.wait(2).reserved).toEqual([]);
    expect(c.wait(0.001)).toMatchObject({ reserved: ['big@n1'], story: [] });
  });

  it('hides its node from every other ask, and is served first', () => {
    const c = fragmented();
    c.ask('a', 'big', 3, createdAgo(3));
    expect(c.ask('c', 'c1..2', 2, { priority: 9 }).placements).toEqual(['c1@n2']);
    expect(c.release('b1').placements).toEqual(['big@n1']);
  });

  it('gives way when another node has room', () => {
    const c = fragmented();
    c.ask('a', 'big', 3, createdAgo(3));
    expect(c.release('b2')).toMatchObject({ placements: ['big@n2'], unreserved: ['big@n1'] });
  });

  it('takes the node with the least surplus, among those that are large enough', () => {
    const c = aCluster({ nodes: { 'n1..2': { gpu: 8, memory: 8 }, tiny: { gpu: 3, memory: 3 } } });
    c.foreign('f1', { gpu: 5, memory: 3 }, 'n1');
    c.foreign('f2', { gpu: 8, memory: 8 }, 'n2');
    expect(c.ask('a', 'k', { gpu: 4, memory: 4 }, createdAgo(3)).reserved).toEqual(['k@n2']);
  });

  it('is not made without headroom', () => {
    const c = fragmented({ a: { max: 2 }, b: {} });
    expect(c.ask('a', 'big', 3, createdAgo(3)).reserved).toEqual([]);
  });

  it('is served in priority order within a leaf (S16)', () => {
    const c = fragmented();
    c.ask('a#1', 'low', 3, createdAgo(3));
    c.ask('a#2', 'high', 3, { ...createdAgo(3), priority: 1 });
    expect(c.node('n3', 3).placed).toEqual(['high']);
  });

  it.each<[string, (c: ReturnType<typeof aCluster>) => { unreserved: string[] }]>([
    ['its ask is withdrawn', (c) => c.release('big')],
    ['its application is removed', (c) => c.remove('a')],
    ['its node is removed', (c) => c.changeNode('n1', 'DECOMISSION')],
    ['its node is drained (S17)', (c) => c.changeNode('n1', 'DRAIN_NODE')],
    ['its node becomes too small', (c) => c.changeNode('n1', 'UPDATE', 2)],
    ['its node is tainted', (c) => c.changeNode('n1', 'UPDATE', undefined, { 'fairlead/taints': 't' })],
    ['its ask outgrows the node', (c) => c.ask('a', 'big', 5)],
    ['the RM places its ask', (c) => c.ask('a', 'big', 3, { nodeID: 'n2' })],
    ['an ask requires its node', (c) => c.ask('c', 'daemon', 1, pinnedTo('n1'))],
  ])('ends when %s', (_, act) => {
    const c = fragmented();
    c.ask('a', 'big', 3, createdAgo(3));
    expect(act(c).unreserved).toEqual(['big@n1']);
  });

  it('expires after two hours, but only without headroom', () => {
    const c = fragmented();
    c.ask('a', 'big', 3, createdAgo(3));
    c.ask('c', 'other', 3, createdAgo(3));
    c.configure({ queues: { a: { max: 1 }, b: {}, c: {} } });
    expect(c.wait(7200).unreserved).toEqual([]);
    expect(c.wait(1).unreserved).toEqual(['big@n1']);
  });
});

describe('an ask that requires a node', () => {
  it('waits for that node, and lands on it even if it drains', () => {
    const c = aCluster({ nodes: { n1: 4 } });
    expect(c.ask('a', 'k', 1, pinnedTo('n2'))).toMatchObject({ placed: [], rejected: '' });
    expect(c.changeNode('n2', 'CREATE_DRAIN', 4).placements).toEqual(['k@n2']);
  });

  it('reserves at once, beside others that require the node', () => {
    const c = aCluster({ nodes: { 'n1..2': 4 } });
    c.foreign('f', 4, 'n1');
    expect(c.ask('a', 'k1..2', 1, pinnedTo('n1')).reserved).toEqual(['k1@n1', 'k2@n1']);
    expect(c.release('f').placements).toEqual(['k1@n1', 'k2@n1']);
  });

  it('blocks nobody when it is larger than the node (S9)', () => {
    const c = aCluster({ nodes: { 'n1..2': 4 } });
    c.ask('a', 'k', 5, { ...pinnedTo('n1'), priority: 9 });
    expect(c.ask('a', 'next', 1).placements).toEqual(['next@n1']);
  });

  it("still obeys its queue's max", () => {
    const c = aCluster({ queues: { a: { max: 1 } }, nodes: { n: 4 } });
    expect(c.ask('a', 'k', 2, pinnedTo('n'))).toMatchObject({ placed: [], reserved: [] });
  });
});

describe('back-off', () => {
  const backingOff = (misses: number, max?: number) => {
    const properties = { 'application.unschedasks.backoff': misses, 'application.unschedasks.backoff.delay': '10s' };
    const c = aCluster({ queues: { a: { properties, max }, b: {} }, nodes: { n: 10 } });
    c.submit('a');
    return c;
  };
  const gpu = { gpu: 1 };

  it('pauses an application after its misses, then resumes where it stopped (S11)', () => {
    const c = backingOff(2);
    expect(c.together(() => [c.ask('a', 'g1..2', gpu), c.ask('a', 'small', 1)])).toMatchObject({
      placed: [],
      signalled: ['g1', 'g2'],
    });
    expect(c.why('a')).toEqual(['cluster-full', 'backing-off']);
    expect(c.ask('b', 'other', 1).placed).toEqual(['other']);
    expect(c.wait(9).placed).toEqual([]);
    expect(c.wait(1).placed).toEqual(['small']);
  });

  it('is not shortened by a new node', () => {
    const c = backingOff(1);
    c.ask('a', 'g1..2', gpu);
    expect(c.node('g', { gpu: 2 }).placed).toEqual([]);
    expect(c.wait(10).placed).toEqual(['g1', 'g2']);
  });

  it('does not start below the threshold', () => {
    const c = backingOff(2);
    c.ask('a', 'g', gpu);
    expect(c.ask('a', 'small', 1).placed).toEqual(['small']);
  });

  it('does not count asks that are over quota or require a node', () => {
    const c = backingOff(1, 5);
    c.ask('a', 'over', 6);
    c.ask('a', 'pinned', 1, pinnedTo('absent'));
    expect(c.ask('a', 'small', 1).placed).toEqual(['small']);
  });

  it('forgets the miss of an ask that is withdrawn', () => {
    const c = backingOff(1);
    c.ask('a', 'g', gpu);
    c.release('g');
    expect(c.ask('a', 'small', 1).placed).toEqual(['small']);
  });

  it('does not hold back an ask that outranks those that missed', () => {
    const c = backingOff(1);
    c.ask('a', 'g', gpu);
    expect(c.ask('a', 'urgent', 1, { priority: 1 }).placed).toEqual(['urgent']);
  });
});
