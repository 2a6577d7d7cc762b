import { describe, expect, it } from 'vitest';
import { aCluster } from './builder.ts';

const partition = { placementrules: [{ name: 'provided', create: true }] };

describe('a reload', () => {
  it('drains a queue that it leaves out: work goes on, none is added, and then the queue goes', () => {
    const c = aCluster({ queues: { a: { max: 2 }, b: {} }, nodes: { n: 9 } });
    c.ask('a', 'k1', 1);
    expect(c.configure({ queues: { b: {} } }).records).toEqual([]);
    expect(c.submit('a#2').rejected).toMatch(/draining/);
    expect(c.ask('a', 'k2..3', 1).placed).toEqual(['k2']);
    expect(c.wait(20).events('QUEUE')).toEqual([]);
    c.remove('a');
    expect(c.wait(10).events('QUEUE')).toEqual(['root.a REMOVE']);
  });

  it('revives a draining queue, but only the children that it lists', () => {
    const c = aCluster({ queues: { p: { queues: { x: {}, y: {} } } } });
    c.configure({ queues: { other: {} } });
    c.configure({ queues: { p: { queues: { x: {} } } } });
    expect([c.submit('p.x').rejected, c.submit('p.y').rejected]).toEqual(['', expect.stringMatching(/draining/)]);
  });

  it('drains the dynamic queues below a draining one', () => {
    const c = aCluster({ queues: { p: { parent: true } }, partition });
    c.submit('p.old');
    c.configure({ queues: { a: {} }, partition });
    for (const id of ['p.old#2', 'p.new']) expect(c.submit(id).rejected).toMatch(/draining/);
  });

  it('goes on scheduling the work in a leaf that becomes a parent, and below a parent that becomes a leaf', () => {
    const c = aCluster({ queues: { a: {}, p: { queues: { x: {} } } } });
    c.ask('a', 'k1', 1);
    c.ask('p.x', 'k2', 1);
    c.configure({ queues: { a: { queues: { x: {} } }, p: {} } });
    c.ask('a.x', 'k3', 1);
    c.ask('p', 'k4', 1);
    expect(c.submit('a#2').rejected).toMatch(/not a leaf/);
    expect(c.node('n', 9).placed.toSorted()).toEqual(['k1', 'k2', 'k3', 'k4']);
  });

  it('adopts a dynamic queue that it lists, and leaves the others alone', () => {
    const root = { childtemplate: { resources: { max: { memory: 1 } } } };
    const c = aCluster({ queues: {}, root, partition, nodes: { n: 9 } });
    c.ask('x', 'x1..2', 1);
    c.ask('y', 'y1..2', 1);
    expect(c.configure({ queues: { x: {} }, partition }).placed).toEqual(['x2']);
    c.remove('x');
    c.remove('y');
    expect(c.wait(10).events('QUEUE')).toEqual(['root.y REMOVE QUEUE_DYNAMIC']);
  });

  it('passes changed properties down, and never rechecks an ACL', () => {
    const c = aCluster({ queues: { p: { queues: { x: {} } } } });
    c.ask('p.x#1', 'a1..2', 1);
    c.ask('p.x#2', 'b1..2', 1);
    const root = { submitacl: '', properties: { 'application.sort.policy': 'fair' } };
    c.configure({ root, queues: { p: { queues: { x: {} } } } });
    expect(c.node('n', 2).placed).toEqual(['a1', 'b1']);
  });

  it('applies the max of a lower queue named root', () => {
    const c = aCluster({ queues: { p: { queues: { root: { max: 1 } } } }, nodes: { n: 9 } });
    expect(c.ask('p.root', 'k1..3', 1).placed).toEqual(['k1']);
    expect(c.configure({ queues: { p: { queues: { root: { max: 2 } } } } }).placed).toEqual(['k2']);
  });

  it('changes nothing when it is refused', () => {
    const c = aCluster({ queues: { a: { max: 1 } } });
    expect(() => c.configure({ queues: { a: { max: 2 }, b: { max: 1, guaranteed: 2 } } })).toThrow(/root\.b/);
    expect(c.usage('root.a')?.max).toEqual({ memory: 1 });
  });

  it('fails the applications of a partition that it removes, and sends no releases', () => {
    const c = aCluster({ partitions: ['other'] });
    const there = { partitionName: 'other' };
    c.node('n', 9, { 'si/node-partition': 'other' });
    for (const id of ['a', 'b']) c.submit(id, there);
    c.ask('a', 'k', 1, there);
    c.ask('b', 'done', 1, there);
    c.send('AllocationRequest', {
      releases: { allocationsToRelease: [{ applicationID: 'b', allocationKey: 'done', ...there }] },
    });
    const news = c.configure({});
    expect(news.story).toEqual(['state a Failing', 'state a Failed', 'state b Completed']);
    expect(JSON.stringify(news.replies)).toContain('PartitionRemoved');
    expect(c.engine.counts()).toMatchObject({ nodes: 0, applications: 0, allocations: 0 });
    c.configure({ partitions: ['other'] });
    expect(c.node('n', 9, { 'si/node-partition': 'other' }).rejected).toBe('');
  });
});

describe('registering again', () => {
  it('starts from nothing, with no news of the old work', () => {
    const c = aCluster({ nodes: { n: 1 } });
    c.ask('a', 'k1..2', 1);
    expect(c.register().story).toEqual([]);
    expect(c.accounting().users).toEqual({});
    c.node('n', 1);
    expect(c.ask('a', 'k2', 1).placed).toEqual(['k2']);
  });
});
