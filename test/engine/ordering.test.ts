import { describe, expect, it } from 'vitest';
import { aCluster, createdAgo, keys, type Queues } from './builder.ts';

const offset = (value: number, rest = {}) => ({ properties: { 'priority.offset': `${value}`, ...rest } });
const fence = { 'priority.policy': 'fence' };
const unsorted = { 'application.sort.priority': 'disabled' };
const fair = { 'application.sort.policy': 'fair' };

describe('queues', () => {
  /** The order in which one ask of each given priority is placed. */
  function orderOf(queues: Queues, priorities: Record<string, number>) {
    const c = aCluster({ queues });
    for (const [queue, priority] of Object.entries(priorities)) c.ask(queue, queue, 1, { priority });
    return c.node('n', 10).placed;
  }

  it.each<[string, Queues, Record<string, number>, string]>([
    ['the highest pending ask', { a: {}, b: {} }, { a: 1, b: 2 }, 'b a'],
    ['an offset', { a: {}, b: offset(5) }, { a: 4, b: 0 }, 'b a'],
    ['a fence, which hides what is inside', { a: offset(1, fence), b: {} }, { a: 100, b: 2 }, 'b a'],
    ['offsets at every level', { a: {}, p: { ...offset(2), queues: { x: offset(2) } } }, { a: 3, 'p.x': 0 }, 'p.x a'],
    ['an offset counted once', { a: {}, p: { ...offset(2), queues: { x: {} } } }, { a: 3, 'p.x': 0 }, 'a p.x'],
    ['sums clamped to 32 bits', { a: {}, b: offset(9) }, { a: 2 ** 31 - 1, b: 2 ** 31 - 2 }, 'a b'],
  ])('take their priority from %s', (_, queues, priorities, order) => {
    expect(orderOf(queues, priorities)).toEqual(keys(order));
  });

  it('feel a reloaded offset at every level at once (S1)', () => {
    const c = aCluster({ queues: { a: {}, p: { queues: { x: {} } } } });
    c.ask('a', 'a1', 1, { priority: 1 });
    c.ask('p.x', 'x1', 1);
    c.configure({ queues: { a: {}, p: { queues: { x: offset(5) } } } });
    expect(c.node('n', 1).placed).toEqual(['x1']);
  });

  it('count the priority of an ask that cannot run', () => {
    const c = aCluster();
    c.ask('a', 'a1', 1, { priority: 1 });
    c.ask('b', 'huge', 99, { priority: 9 });
    c.ask('b', 'b1', 1);
    expect(c.node('n', 1).placed).toEqual(['b1']);
  });

  it.each<[string, Queues]>([
    ['guarantees', { a: { guaranteed: 2 }, b: { guaranteed: 6 } }],
    ['maxima, without guarantees', { a: { max: 10 }, b: { max: 30 } }],
    ['the nearest max above, each its own (S3)', { a: { max: 10 }, b: { max: 30 }, c: { max: 20 } }],
  ])('share in proportion to their %s', (_, queues) => {
    const c = aCluster({ queues });
    c.ask('a', 'a1..8', 1);
    c.ask('b', 'b1..8', 1);
    expect(c.node('n', 8).placed.toSorted()).toEqual(keys('a1..2 b1..6'));
  });

  it('are judged by the type of which they have the largest share', () => {
    const c = aCluster({ nodes: { n: { memory: 100, gpu: 2 } } });
    c.ask('a', 'a1', { gpu: 1 });
    c.ask('b', 'b1', 40);
    expect(c.together(() => [c.ask('a', 'a2', 1), c.ask('b', 'b2', 1)]).placed).toEqual(['b2', 'a2']);
  });

  it.each([
    ['priority before share', {}, 'a2 b1'],
    ['share before priority when the parent says so', unsorted, 'b1 a2'],
  ])('put %s', (_, properties, order) => {
    const c = aCluster({ root: { properties }, nodes: { n: 10 } });
    c.ask('a', 'a1', 1);
    expect(c.together(() => [c.ask('a', 'a2', 1, { priority: 9 }), c.ask('b', 'b1', 1)]).placed).toEqual(keys(order));
  });

  it('break ties by pending, type by type, and then by name (S2)', () => {
    const c = aCluster({ queues: { c: {}, b: {}, a: {} } });
    c.ask('b', 'b1', 5);
    c.ask('a', 'a1', 5);
    c.ask('c', 'c1', { gpu: 1, memory: 1 });
    expect(c.node('n', { gpu: 1, memory: 20 }).placed).toEqual(keys('c1 a1 b1'));
  });
});

describe('applications', () => {
  it.each([
    ['fifo: priority first', {}, 'y1 y2 x1 x2'],
    ['fifo without priority: submission first', unsorted, 'x1 x2 y1 y2'],
    ['fair: priority first', fair, 'y1 y2 x1 x2'],
    ['fair without priority: usage, then priority', { ...fair, ...unsorted }, 'y1 x1 y2 x2'],
    ['an unknown policy as fifo', { 'application.sort.policy': 'Fair', ...unsorted }, 'x1 x2 y1 y2'],
  ])('are ordered by %s', (_, properties, order) => {
    const c = aCluster({ queues: { a: { properties } } });
    c.ask('a#x', 'x1..2', 1);
    c.wait(1);
    c.ask('a#y', 'y1..2', 1, { priority: 1 });
    expect(c.node('n', 10).placed).toEqual(keys(order));
  });

  it('take turns under fair, ties going by arrival (S4)', () => {
    const c = aCluster({ queues: { a: { properties: fair } } });
    for (const name of ['z', 'x', 'y']) c.ask(`a#${name}`, `${name}1..2`, 1);
    expect(c.node('n', 10).placed).toEqual(keys('z1 x1 y1 z2 x2 y2'));
  });

  it.each([
    ['raw quantities', undefined, 'x2 y2'],
    ["the leaf's guarantee", { gpu: 2, memory: 100 }, 'y2 x2'],
  ])('compare usage by %s', (_, guaranteed, order) => {
    const c = aCluster({ queues: { a: { properties: fair, guaranteed } }, nodes: { n: { gpu: 4, memory: 100 } } });
    c.ask('a#x', 'x1', { gpu: 1 });
    c.ask('a#y', 'y1', 10);
    expect(c.together(() => [c.ask('a#x', 'x2', 1), c.ask('a#y', 'y2', 1)]).placed).toEqual(keys(order));
  });

  it("move forward with an ask's creationTime, and stay there when it goes", () => {
    const c = aCluster();
    c.ask('a#x', 'x1', 1);
    c.ask('a#y', 'y1', 1);
    c.ask('a#y', 'old', 1, createdAgo(1));
    c.release('old');
    expect(c.node('n', 2).placed).toEqual(['y1', 'x1']);
  });

  it('never block those behind them', () => {
    const c = aCluster({ nodes: { n: 2 } });
    c.ask('a#x', 'x1', 3);
    expect(c.ask('a#y', 'y1', 1).placed).toEqual(['y1']);
  });
});

describe('asks', () => {
  it('go by priority, creation time and arrival, wherever in the list they tie (S5)', () => {
    const c = aCluster();
    c.ask('a', 'low', 1, { priority: -1 });
    c.ask('a', 'z y', 1);
    c.ask('a', 'x', 2);
    c.ask('a', 'old', 1, createdAgo(1));
    c.ask('a', 'untimed', 1, { allocationTags: { creationTime: '1.5' } });
    c.ask('a', 'high', 1, { priority: 1 });
    expect(c.node('n', 10).placed).toEqual(keys('high old z y x untimed low'));
  });
});

describe('nodes', () => {
  const policy = (type: string, resourceweights?: object) => ({ nodesortpolicy: { type, resourceweights } });

  it.each([
    ['fair', 'k1@n1 k2@n2 k3@n1'],
    ['binpacking', 'k1@n1 k2@n1 k3@n2'],
  ])('fill as %s says', (type, placements) => {
    const c = aCluster({ partition: policy(type), nodes: { 'n2 n1': 2 } });
    expect(c.ask('a', 'k1..3', 1).placements).toEqual(keys(placements));
  });

  it('tie by the bytes of their ids', () => {
    const c = aCluster({ nodes: { '😀 ～ n9 n10 N': 1 } });
    expect(c.ask('a', 'k1..5', 1).placements).toEqual(keys('k1@N k2@n10 k3@n9 k4@～ k5@😀'));
  });

  it.each([
    ['vcore and memory by default', undefined, 'k@n1'],
    ['the types that have a weight', { gpu: 1 }, 'k@n2'],
    ['weights', { gpu: 1, memory: 9 }, 'k@n1'],
  ])('are scored by %s', (_, weights, placement) => {
    const c = aCluster({ partition: policy('fair', weights), nodes: { 'n1..2': { gpu: 2, memory: 10 } } });
    c.ask('a', 'g', { gpu: 1 }, { nodeID: 'n1' });
    c.ask('a', 'm', 1, { nodeID: 'n2' });
    expect(c.ask('a', 'k', 1).placements).toEqual([placement]);
  });

  it('are scored afresh after foreign work, a resize and a reload (S6)', () => {
    const c = aCluster({ nodes: { 'n1..2': 100 } });
    c.foreign('f', 10, 'n1');
    expect(c.ask('a', 'k1', 1).placements).toEqual(['k1@n2']);
    c.ask('a', 'k1', 50);
    expect(c.ask('a', 'k2', 1).placements).toEqual(['k2@n1']);
    c.configure({ partition: policy('binpacking') });
    expect(c.ask('a', 'k3', 1).placements).toEqual(['k3@n2']);
  });

  it('tie exactly whatever order their types came in (S7)', () => {
    const c = aCluster({ partition: policy('fair', { x: 0.1, y: 0.2, z: 0.3 }) });
    c.node('n2', { z: 7, y: 11, x: 13 });
    c.node('n1', { x: 13, y: 11, z: 7 });
    expect(c.ask('a', 'k1..4', { y: 1, z: 1, x: 1 }).placements).toEqual(keys('k1@n1 k2@n2 k3@n1 k4@n2'));
  });
});
