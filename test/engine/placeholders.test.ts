import { describe, expect, it } from 'vitest';
import { aCluster, type Fields, keys, pinnedTo, type Sketch, START_MS, selecting } from './builder.ts';

const member = { taskGroupName: 'workers' };
const placeholder = { ...member, placeholder: true };
const TIMEOUT = 15 * 60;

/** Application a has asked for two placeholders of 2, ph1 and ph2. */
function aGang(nodes: Sketch['nodes'] = { 'n1..2': 2 }, fields: Fields = {}, sketch: Sketch = {}) {
  const c = aCluster({ ...sketch, nodes });
  c.submit('a', { placeholderAsk: { memory: 4 }, ...fields });
  return Object.assign(c, { start: c.ask('a', 'ph1..2', 2, placeholder) });
}

/** Member m1 is moving from ph1's drained node to n3. */
function midMove() {
  const c = aGang();
  c.changeNode('n1..2', 'DRAIN_NODE');
  c.node('n3', 2);
  c.ask('a', 'm1', 2, member);
  return c;
}

describe('a placeholder gang', () => {
  it('is admitted only to a fifo queue whose maxima could hold it', () => {
    const queues = {
      fair: { properties: { 'application.sort.policy': 'fair' } },
      p: { max: 3, queues: { x: {} } },
      a: {},
    };
    const c = aCluster({ queues, nodes: { n: 1 } });
    const gang = { placeholderAsk: { memory: 4 } };
    expect(c.submit('fair', gang).rejected).toMatch(/unsupported sort type/);
    expect(c.submit('p.x', gang).rejected).toMatch(
      /request map\[memory:4\] larger than max queue allocation map\[memory:3\]/,
    );
    expect(c.submit('a', gang).rejected).toBe('');
    expect(c.submit('fair', { placeholderAsk: { memory: 0 } }).rejected).toBe('');
  });

  it.each([4, 3])('runs once its placeholders reach a placeholderAsk of %i (G3)', (memory) => {
    const { start } = aGang(undefined, { placeholderAsk: { memory } });
    expect(start.story).toEqual(['state a Accepted', 'placed ph1@n1', 'state a Running', 'placed ph2@n2']);
  });

  it('takes a maxapplications slot with its first placeholder', () => {
    const c = aGang({ n: 3 }, {}, { queues: { a: { maxapplications: 1 } } });
    expect(c.start.signalled).toEqual(['ph2']);
    expect(c.ask('a#2', 'k', 1).placed).toEqual([]);
  });

  it('books a resized placeholder as held (G4)', () => {
    const c = aGang();
    c.ask('a', 'ph1', 3, placeholder);
    expect(c.release('ph1..2').states).toEqual(['a Completing']);
  });
});

describe('a member', () => {
  it('takes the placeholders in order of arrival, and is announced on confirmation (G6)', () => {
    const c = aGang();
    const swaps = c.ask('a', 'm1..2', 1, member);
    expect(swaps.story).toEqual(['released ph1 PLACEHOLDER_REPLACED', 'released ph2 PLACEHOLDER_REPLACED']);
    expect(c.usage('root.a')?.allocated).toEqual({ memory: 4 });
    expect(c.confirm(swaps).story).toEqual(['placed m1@n1', 'placed m2@n2']);
    expect(c.usage('root.a')?.allocated).toEqual({ memory: 2 });
    expect(c.confirm(swaps).story).toEqual([]);
  });

  it("swaps past its queue's max", () => {
    const c = aGang();
    c.configure({ queues: { a: { max: 1 } } });
    expect(c.confirm(c.ask('a', 'm1', 2, member)).placed).toEqual(['m1']);
  });

  it('waits, unsignalled, for the last confirmation if it has no placeholder; other asks do not', () => {
    const c = aGang({ n: 9 });
    expect(c.ask('a', 'm1..3', 1, member).signalled).toEqual([]);
    expect(c.ask('a', 'plain', 1).placed).toEqual(['plain']);
    expect(c.ask('a', 'other', 1, { taskGroupName: 'other' }).placed).toEqual(['other']);
    expect(c.release('ph1', 'PLACEHOLDER_REPLACED').placed).toEqual(['m1']);
    expect(c.release('ph2', 'PLACEHOLDER_REPLACED').placed).toEqual(['m2', 'm3']);
  });

  it('does not swap while a placeholder is pending (G10), nor wait for one that is withdrawn (G5)', () => {
    const c = aGang({ n: 3 });
    expect(c.ask('a', 'm1..2', 1, member).story).toEqual([]);
    expect(c.confirm(c.release('ph2')).placed).toEqual(['m1', 'm2']);
  });

  it.each([
    ['Running', { memory: 2 }, []],
    ['Accepted', undefined, ['state a Running']],
  ])('that is a whole %s gang leaves it Running, with no flicker (G9)', (_, placeholderAsk, states) => {
    const c = aCluster({ nodes: { n: 2 } });
    c.submit('a', { placeholderAsk });
    c.ask('a', 'ph', 2, placeholder);
    expect(c.confirm(c.ask('a', 'm', 2, member)).story).toEqual([...states, 'placed m@n']);
  });

  it('that is too large gives up one placeholder, which no other member needs (G7)', () => {
    const c = aGang({ n: 9 });
    const news = c.together(() => [c.ask('a', 'large', 3, member), c.ask('a', 'm1', 2, member)]);
    expect(news.released).toEqual(['ph1 PLACEHOLDER_REPLACED', 'ph2 TIMEOUT']);
    expect(news.records.filter(({ type }) => type === 'REQUEST')).toMatchObject([{ objectID: 'ph2' }]);
    expect(c.confirm(news).placed).toEqual(['m1', 'large']);
  });

  it.each([
    ['required node', pinnedTo('n2')],
    ['selector', selecting('fast')],
  ])('takes the placeholder that suits its %s (G8)', (_, wishes) => {
    const c = aGang();
    c.changeNode('n2', 'UPDATE', undefined, { fast: '' });
    expect(c.confirm(c.ask('a', 'm1', 2, { ...member, ...wishes })).placements).toEqual(['m1@n2']);
  });

  it('books room elsewhere rather than stay on a draining node (G8)', () => {
    const c = midMove();
    expect(c.ask('b', 'k', 1).placed).toEqual([]);
    expect(c.release('ph1', 'PLACEHOLDER_REPLACED').placements).toEqual(['m1@n3']);
  });
});

describe('an open swap', () => {
  it('is undone when its placeholder is stopped, and the member takes another (G11)', () => {
    expect(midMove().release('ph1').released).toEqual(['ph1 STOPPED_BY_RM', 'ph2 PLACEHOLDER_REPLACED']);
  });

  it.each<[string, (c: ReturnType<typeof midMove>) => unknown]>([
    ['its member is withdrawn', (c) => c.release('m1')],
    ['its application is removed', (c) => c.remove('a')],
  ])('frees its booking when %s (G11)', (_, act) => {
    const c = midMove();
    act(c);
    expect(c.release('ph1', 'PLACEHOLDER_REPLACED').story).toEqual([]);
    expect(c.ask('b', 'k', 2).placements).toEqual(['k@n3']);
  });

  it("completes when the placeholder's node goes, if the member has room elsewhere", () => {
    expect(midMove().changeNode('n1', 'DECOMISSION').story).toEqual(['released ph1 STOPPED_BY_RM', 'placed m1@n3']);
  });

  it('starts again when the node of both goes', () => {
    const c = aGang();
    c.ask('a', 'm1', 2, member);
    expect(c.changeNode('n1', 'DECOMISSION').released).toEqual(['ph1 STOPPED_BY_RM', 'ph2 PLACEHOLDER_REPLACED']);
  });

  it("just loses its placeholder when the member's new node has gone (G16)", () => {
    const c = midMove();
    expect(c.changeNode('n3', 'DECOMISSION').story).toEqual([]);
    expect(c.release('ph1', 'PLACEHOLDER_REPLACED').story).toEqual([]);
    expect(c.confirm(c.changeNode('n2', 'DRAIN_TO_SCHEDULABLE')).placements).toEqual(['m1@n2']);
  });
});

describe('the placeholder timeout', () => {
  const createdAt = (ago: number) => ({ tags: { 'yunikorn.apache.org/creationTime': `${START_MS / 1000 - ago}` } });

  it.each<[Fields, number]>([
    [{}, TIMEOUT],
    [{ executionTimeoutMilliSeconds: 5000 }, 5],
    [{ executionTimeoutMilliSeconds: -1 }, TIMEOUT],
    [{ executionTimeoutMilliSeconds: '9223372036854775807' }, TIMEOUT],
    [createdAt(100), TIMEOUT - 100],
    [createdAt(9999), 0.001],
  ])('given %j is %d s from the first placeholder', (fields, seconds) => {
    const c = aGang({}, fields);
    c.wait(1000);
    c.node('n', 4);
    expect(c.wait(seconds - 0.001).released).toEqual([]);
    expect(c.wait(0.001).story).toEqual(['released ph1 TIMEOUT', 'released ph2 TIMEOUT']);
  });

  it('completes a whole gang that never got a member', () => {
    const c = aGang();
    expect(c.confirm(c.wait(TIMEOUT)).story).toEqual(['state a Completing']);
    expect(c.wait(30).states).toEqual(['a Completed']);
  });

  it('fails a Hard gang with all its asks, and takes no more (G14, G15)', () => {
    const c = aGang({ n: 3 }, { gangSchedulingStyle: 'Hard' });
    c.ask('a', 'plain', 9);
    const news = c.wait(TIMEOUT);
    expect(news.story).toEqual(['state a Failing', ...keys('ph1 ph2 plain').map((key) => `released ${key} TIMEOUT`)]);
    expect(JSON.stringify(news.replies[0])).toContain('ResourceReservationTimeout');
    expect(c.ask('a', 'late', 1).rejected).toMatch(/failing/);
    expect(c.confirm(news).story).toEqual(['state a Failed']);
    expect(c.queueOf('a')).toBeUndefined();
  });

  it('takes only the placeholders of a Soft gang, whose asks wait until it has resumed (G13, G15)', () => {
    const c = aGang({ n: 3 }, { gangSchedulingStyle: 'hard' });
    c.ask('a', 'm1', 1, member);
    const news = c.wait(TIMEOUT);
    expect(news.story).toEqual(['state a Resuming', 'released ph1 TIMEOUT', 'released ph2 TIMEOUT']);
    expect(c.ask('a', 'late', 1).story).toEqual([]);
    expect(c.confirm(news).story).toEqual(['state a Accepted', 'state a Running', 'placed m1@n', 'placed late@n']);
  });

  it('leaves a resumed gang with no asks Accepted', () => {
    const c = aGang({ n: 3 });
    expect(c.confirm(c.wait(TIMEOUT)).states).toEqual(['a Accepted']);
    expect(c.wait(TIMEOUT).story).toEqual([]);
  });

  it('also times placeholders of an application that was already Running (G12)', () => {
    const c = aCluster({ nodes: { n: 9 } });
    c.ask('a', 'driver', 1);
    c.ask('a', 'ph', 1, placeholder);
    expect(c.wait(TIMEOUT).story).toEqual(['released ph TIMEOUT']);
  });
});

describe('a placeholder that is left over', () => {
  function finished() {
    const c = aGang();
    c.confirm(c.ask('a', 'm1', 2, member));
    expect(c.release('m1').states).toEqual(['a Completing']);
    return c;
  }

  it('is released 30 s after the work, and its confirmation completes the application', () => {
    const c = finished();
    const news = c.wait(30);
    expect(news.story).toEqual(['released ph2 TIMEOUT']);
    expect(c.wait(TIMEOUT).story).toEqual([]);
    expect(c.confirm(news).states).toEqual(['a Completed']);
  });

  it('can still be swapped until then', () => {
    expect(finished().ask('a', 'm2', 2, member).story).toEqual([
      'state a Running',
      'released ph2 PLACEHOLDER_REPLACED',
    ]);
  });
});
