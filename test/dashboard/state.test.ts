import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { path } from '../../lib/dashboard/page/state/http.ts';
import { fullness, groupingKeys, groupNodes, searchNodes } from '../../lib/dashboard/page/state/node-groups.ts';
import { flattenQueues, shareOf, visibleRows } from '../../lib/dashboard/page/state/queue-tree.ts';
import { formatRoute, linkTo, parseRoute } from '../../lib/dashboard/page/state/route.ts';
import { bandsOf, historyBounds, withSample } from '../../lib/dashboard/page/state/usage-history.ts';

const aQueue = (queuename, fields = {}, ...children) => ({ queuename, ...fields, children });
const aNode = (nodeID, attributes = {}, fields = {}) => ({ nodeID, attributes, ...fields });

describe('routes', () => {
  it('carry any name through the address', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'grapheme', minLength: 1 }), (open) => {
        const { hash } = new URL(formatRoute({ view: 'nodes', open, search: '&?#=+ %' }), 'http://127.0.0.1');
        expect(parseRoute(hash)).toEqual({ view: 'nodes', open, search: '&?#=+ %' });
      }),
      { seed: 1 },
    );
  });

  it.each(['', '#', '#/constructor', '#%', '#/?open='])('read %j as the overview', (hash) => {
    expect(parseRoute(hash)).toEqual({ view: 'overview' });
  });

  it('keep the place but not the filters in a link to another view', () => {
    expect(linkTo({ view: 'nodes', cluster: 'c', search: 'x', open: 'n' }, 'queues')).toBe('#/queues?cluster=c');
  });

  it('put a name in one segment of a path', () => {
    expect(path`/node/${'a/b?c#d'}/x`).toBe('/node/a%2Fb%3Fc%23d/x');
  });
});

describe('the queue tree', () => {
  const rows = flattenQueues(
    aQueue(
      'root',
      { maxResource: { gpu: 16 } },
      aQueue('root.q10', { maxResource: { gpu: 0, fpga: 3 } }),
      aQueue('root.q2', { maxResource: { gpu: 8 } }, aQueue('root.q2.Deep', { allocatedResource: { gpu: 3 } })),
    ),
  );
  const shown = (folded, search) => visibleRows(rows, new Set(folded), search).map((row) => row.queue.queuename);

  it('lists children after their parent, in natural order', () => {
    expect(shown([], '')).toEqual(['root', 'root.q2', 'root.q2.Deep', 'root.q10']);
  });

  it('hides all that is under a folded queue', () => {
    expect(shown(['root.q2'], '')).toEqual(['root', 'root.q2', 'root.q10']);
    expect(shown(['root'], '')).toEqual(['root']);
  });

  it('finds a queue in any letter case, even a folded one, with its ancestors', () => {
    expect(shown(['root'], ' deep ')).toEqual(['root', 'root.q2', 'root.q2.Deep']);
  });

  it('measures a queue against the tightest max above it', () => {
    expect(shareOf(rows[2], 'gpu')).toEqual({ used: 3, waiting: 0, guaranteed: undefined, max: undefined, ceiling: 8 });
    expect(shareOf(rows[3], 'gpu')).toMatchObject({ max: 0, ceiling: 0 });
    expect(shareOf(rows[3], 'fpga')).toMatchObject({ max: 3, ceiling: 0 });
  });
});

describe('usage over time', () => {
  const using = (gpu) => ({ allocatedResource: { gpu } });

  it('stays bounded and still reaches back to the start', () => {
    const rows = flattenQueues(aQueue('root'));
    let history = [];
    for (let timeMs = 0; timeMs < 3000; timeMs++) history = withSample(history, rows, timeMs);
    expect(history.length).toBeLessThanOrEqual(historyBounds.samplesMax);
    expect([history[0].timeMs, history.at(-1).timeMs]).toEqual([0, 2999]);
  });

  it('stays in order when the clock is set back', () => {
    const history = [10, 20, 30, 15].reduce((samples, timeMs) => withSample(samples, [], timeMs), []);
    expect(history.map((sample) => sample.timeMs)).toEqual([10, 15]);
  });

  it('names the busiest children and adds up to the parent', () => {
    const children = [1, 2, 3, 4, 5, 6, 7, 8].map((gpu) => aQueue(`root.q${gpu}`, using(gpu)));
    const root = aQueue('root', using(36), ...children);
    const bands = bandsOf(withSample([], flattenQueues(root), 0), root, 'gpu');
    expect(bands.map(({ name, values }) => `${name} ${values}`).join()).toBe(
      'q3 3,q4 4,q5 5,q6 6,q7 7,q8 8,other queues 3',
    );
  });
});

describe('the node map', () => {
  const nodes = [
    aNode('n10', { 'si/hostname': 'c', 'si/os': 'linux', 'si/zone': 'a', spot: 'yes' }),
    aNode('n2', { 'si/hostname': 'b', 'si/os': 'linux', 'si/zone': 'a' }),
    aNode('n1', { 'si/hostname': 'a', 'si/os': 'linux', 'si/zone': 'b' }),
  ];
  const ids = (some) => some.map((node) => node.nodeID);

  it('offers only attributes that divide the nodes', () => {
    expect(groupingKeys(nodes)).toEqual(['si/zone', 'spot']);
  });

  it('groups nodes that lack the attribute too', () => {
    expect(groupNodes(nodes, 'spot').map(([name, some]) => [name, ids(some)])).toEqual([
      ['no spot', ['n1', 'n2']],
      ['yes', ['n10']],
    ]);
    expect(groupNodes(nodes, 'constructor').map(([name]) => name)).toEqual(['no constructor']);
  });

  it('searches ids and attributes for every word', () => {
    expect(ids(searchNodes(nodes, 'ZONE=a  n1'))).toEqual(['n10']);
    expect(searchNodes([aNode('gpu-1', { 'si/node-partition': '[rm]default' })], 'node-')).toEqual([]);
  });

  it('shows a node as empty or full only if it is, foreign work included', () => {
    const filled = (gpu, foreign = 0) =>
      aNode('n', {}, { capacity: { gpu: 100 }, allocated: { gpu }, occupied: { gpu: foreign } });
    const cases = [filled(0), filled(1), filled(50), filled(99), filled(60, 40), filled(120), aNode('n')];
    expect(cases.map((node) => fullness(node, 'gpu'))).toEqual([0, 1, 2, 3, 4, 4, undefined]);
  });
});
