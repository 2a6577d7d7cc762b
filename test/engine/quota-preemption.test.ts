import { describe, expect, it } from 'vitest';
import { aCluster, createdAgo, keys, type Queues, type Size } from './builder.ts';

const enforcing = (queues: Queues, delay = '10s', quotapreemptionenabled = true) => ({
  queues,
  root: { properties: { 'quota.preemption.delay': delay } },
  partition: { preemption: { quotapreemptionenabled } },
  nodes: { n: { memory: 100, gpu: 100 } },
});
const willing = { preemptionPolicy: { allowPreemptSelf: true } };

/** Queue a runs v1 to v5, of size 2. */
function using10(max: Size | undefined = 10) {
  const c = aCluster(enforcing({ a: { max } }));
  c.ask('a', 'v1..5', 2);
  return c;
}

describe('quota preemption', () => {
  it('brings a queue within a lowered max once the delay has passed, and only once', () => {
    const c = using10();
    c.configure(enforcing({ a: { max: 6 } }));
    expect(c.engine.dueAt()).toBe(c.now + 10_000);
    expect(c.wait(9.999).victims).toEqual([]);
    const news = c.wait(0.001);
    expect(news).toMatchObject({ victims: ['v5', 'v4'], reserved: [] });
    expect(news.events('REQUEST', 'QUEUE')).toEqual(['v5 a', 'v4 a', 'root.a SET QUEUE_PREEMPTION']);
    expect(JSON.stringify(news.replies)).toContain('enforce new max quota for queue : root.a');
    expect(c.wait(60).victims).toEqual([]);
  });

  it.each([
    ['the partition flag', '10s', false],
    ['a delay', '0', true],
  ])('does nothing without %s', (_, delay, flag) => {
    const c = using10();
    c.configure(enforcing({ a: { max: 6 } }, delay, flag));
    expect(c.wait(3600).victims).toEqual([]);
  });

  it.each<[string, Size, Size]>([
    ['adds a type', { gpu: 1 }, { gpu: 1, memory: 8 }],
    ['raises one type and lowers another', { gpu: 1, memory: 10 }, { gpu: 2, memory: 8 }],
  ])('follows a reload that %s (P14)', (_, before, after) => {
    const c = using10(before);
    c.configure(enforcing({ a: { max: after } }));
    expect(c.wait(10).victims).toEqual(['v5']);
  });

  it('keeps its deadline through another reload, shifted by any change of delay', () => {
    const c = using10();
    c.configure(enforcing({ a: { max: 8 } }));
    c.wait(5);
    c.configure(enforcing({ a: { max: 6 } }, '12s'));
    expect(c.wait(6).victims).toEqual([]);
    expect(c.wait(1).victims).toEqual(['v5', 'v4']);
  });

  it('starts its clock when the RM places work past the max, and stops it when usage falls', () => {
    const c = using10();
    c.ask('a', 'extra', 2, { nodeID: 'n' });
    c.wait(5);
    c.release('extra');
    c.ask('a', 'again', 2, { nodeID: 'n' });
    expect(c.wait(9).victims).toEqual([]);
    expect(c.wait(1).victims).toEqual(['again']);
  });

  it.each([
    ['overshoots if it must (P18)', undefined, ['v5']],
    ['stops at the guarantee (P15)', 9, []],
  ])('%s', (_, guaranteed, victims) => {
    const c = using10();
    c.configure(enforcing({ a: { max: 9, guaranteed } }));
    expect(c.wait(10).victims).toEqual(victims);
  });

  it("splits a parent's excess by how far each child is above its guarantee (P15)", () => {
    const queues = { x: { guaranteed: 1 }, y: {}, z: { guaranteed: 2 } };
    const c = aCluster(enforcing({ p: { queues } }));
    c.ask('p.x', 'x1..5', 1);
    c.ask('p.y', 'y1..2', 1);
    c.ask('p.z', 'z1', 1);
    c.configure(enforcing({ p: { max: 5, queues } }));
    expect(c.wait(10).victims).toEqual(keys('x5 x4 y2'));
  });

  it('has nothing to do when earlier victims cover the excess (P16)', () => {
    const tree = (max?: number) => enforcing({ p: { max, queues: { x: {} } } });
    const c = aCluster(tree());
    c.ask('p.x', 'v1..5', 2);
    c.configure(tree(6));
    c.wait(10);
    c.configure(tree(7));
    expect(c.wait(10).story).toEqual([]);
  });

  it('takes low priority, recent hours and small sizes first, and originators and the unwilling last (P17)', () => {
    const c = aCluster(enforcing({ a: {} }));
    c.ask('a', 'small', 1, willing);
    c.ask('a', 'large', 2, willing);
    c.ask('a', 'old', 1, { ...willing, ...createdAgo(1) });
    c.ask('a', 'low', 3, { ...willing, priority: -1 });
    c.ask('a', 'mixed', { memory: 1, gpu: 1 }, { ...willing, priority: -9 });
    c.ask('a', 'originator', 1, { ...willing, originator: true });
    c.ask('a', 'unwilling', 1);
    c.configure(enforcing({ a: { max: 1 } }));
    expect(c.wait(10).victims).toEqual(keys('low small large old mixed originator'));
  });
});
