import { describe, expect, it } from 'vitest';
import { aCluster, selecting, tagged } from './builder.ts';

describe('a node', () => {
  it('is rejected as a duplicate, in an unknown partition or with negative capacity, and changes nothing', () => {
    const c = aCluster({ nodes: { n: 4 } });
    const negative = { nodeID: 'm', action: 'CREATE', schedulableResource: { resources: { memory: { value: -9 } } } };
    for (const news of [
      c.node('n', 9),
      c.node('m', 9, { 'si/node-partition': 'other' }),
      c.send('NodeRequest', { nodes: [negative] }),
      c.changeNode('unknown', 'UPDATE', 9),
    ]) {
      expect(news.rejected).not.toBe('');
      expect(news.records).toEqual([]);
    }
    expect(c.usage('root')?.max).toEqual({ memory: 4 });
  });

  it('keeps its work and takes no more while it drains', () => {
    const c = aCluster({ nodes: { n: 4 } });
    c.ask('a', 'k1', 1);
    expect(c.changeNode('n', 'DRAIN_NODE').story).toEqual([]);
    expect(c.ask('a', 'k2', 1).placed).toEqual([]);
    expect(c.changeNode('n', 'DRAIN_TO_SCHEDULABLE').placed).toEqual(['k2']);
  });

  it('keeps its work when it shrinks below it, and still offers other types', () => {
    const c = aCluster({ nodes: { n: 4 } });
    c.ask('a', 'k1..2', 2);
    expect(c.changeNode('n', 'UPDATE', { memory: 2, gpu: 1 }).story).toEqual([]);
    expect(c.ask('a', 'g', { gpu: 1 }).placed).toEqual(['g']);
    c.ask('a', 'm', 1);
    expect(c.release('k1').placed).toEqual([]);
    expect(c.release('k2').placed).toEqual(['m']);
  });

  it('takes its allocations with it when removed, and their keys are free', () => {
    const c = aCluster({ nodes: { 'n1..2': 4 } });
    c.ask('a', 'k', 1);
    c.foreign('f', 1, 'n1');
    expect(c.changeNode('n1', 'DECOMISSION').story).toEqual(['state a Completing', 'released k STOPPED_BY_RM']);
    expect(c.ask('a', 'k', 1).placements).toEqual(['k@n2']);
  });
});

describe('foreign work', () => {
  it('takes room unchecked, counts against no queue, and is resized and released in silence', () => {
    const c = aCluster({ nodes: { n: 4 } });
    expect(c.foreign('f', 9, 'n').story).toEqual([]);
    expect(c.usage('root')?.allocated).toEqual({});
    expect(c.ask('a', 'k1..2', 2).placed).toEqual([]);
    expect(c.foreign('f', 2, 'n').placed).toEqual(['k1']);
    expect(c.release('f', 'TIMEOUT').story).toEqual(['placed k2@n']);
  });

  it.each(['', 'unknown'])('is rejected on the node %j', (node) => {
    expect(aCluster().foreign('f', 1, node).rejected).toMatch(/^f: .*node/);
  });

  it('is accounted on both nodes when it moves', () => {
    const c = aCluster({ nodes: { 'n1..2': 4 } });
    c.foreign('f', 4, 'n1');
    c.foreign('f', 4, 'n2');
    expect(c.ask('a', 'k1..2', 4).placements).toEqual(['k1@n1']);
  });

  it('is forgotten with its node', () => {
    const c = aCluster({ nodes: { n: 4 } });
    c.foreign('f', 4, 'n');
    c.changeNode('n', 'DECOMISSION');
    c.node('n', 4);
    c.release('f');
    expect(c.ask('a', 'k1..2', 4).placed).toEqual(['k1']);
  });
});

describe('selectors and taints', () => {
  it.each([
    ['gpu=A100', ['n1']],
    ['gpu!=A100', ['n2', 'n3']],
    ['si/zone in (a,b),!spot', ['n1']],
    ['si/zone notin (a)', ['n2', 'n3']],
    ['spot', ['n2']],
    ['constructor', []],
  ])('%s admits %j', (selector, nodes) => {
    const c = aCluster();
    c.node('n1', 1, { 'si/zone': 'a', gpu: 'A100' });
    c.node('n2', 1, { 'si/zone': 'b', gpu: 'T4', spot: '' });
    c.node('n3', 1);
    expect(c.ask('a', 'k1..3', 1, selecting(selector)).placements).toEqual(nodes.map((node, i) => `k${i + 1}@${node}`));
  });

  it.each([
    [{}, []],
    [{ 'fairlead/tolerations': 'gpu' }, []],
    [{ 'fairlead/tolerations': 'spot,gpu,other' }, ['k']],
    [{ 'fairlead/tolerations': '*' }, ['k']],
    [{ 'yunikorn.apache.org/requiredNode': 'n' }, []],
  ])('a node with two taints, given %j, takes %j', (tags, placed) => {
    const c = aCluster();
    c.node('n', 1, { 'fairlead/taints': 'gpu,spot' });
    expect(c.ask('a', 'k', 1, tagged(tags)).placed).toEqual(placed);
  });

  it('follow an update that carries attributes, while running work stays', () => {
    const c = aCluster();
    c.node('n', 4, { pool: 'old' });
    c.ask('a', 'new', 1, selecting('pool=new'));
    c.changeNode('n', 'UPDATE', 5, { 'si/node-partition': 'default' });
    expect(c.ask('a', 'old1', 1, selecting('pool=old')).placed).toEqual(['old1']);
    expect(c.changeNode('n', 'UPDATE', undefined, { pool: 'new' }).story).toEqual(['placed new@n']);
    expect(c.ask('a', 'old2', 1, selecting('pool=old')).placed).toEqual([]);
  });

  it('confine a reservation', () => {
    const c = aCluster({ nodes: { n1: 4 } });
    c.node('n2', 4, { pool: 'x' });
    c.ask('b', 'b1..2', 2);
    c.ask('a', 'k', 3, selecting('pool=x'));
    expect(c.wait(3).reserved).toEqual(['k@n2']);
    expect(c.release('b1').placed).toEqual([]);
  });

  it.each<Record<string, string>>([
    { 'fairlead/selector': 'a in (' },
    { 'fairlead/selecter': 'a' },
    { 'fairlead/gang': 'g' },
    { 'fairlead/gang-size': '2' },
    { 'fairlead/gang': 'g', 'fairlead/gang-size': '0' },
    { 'fairlead/gang-same': 'si/zone' },
  ])('reject an ask tagged %j, and leave its application as it was', (tags) => {
    const { story } = aCluster({ nodes: { n: 4 } }).ask('a', 'k', 1, tagged(tags));
    expect(story).toEqual([expect.stringMatching(/^rejected k: .*fairlead\//)]);
  });
});
