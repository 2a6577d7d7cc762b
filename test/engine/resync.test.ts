import { describe, expect, it } from 'vitest';
import { limits } from '../../lib/protocol/limits.ts';
import { aCluster, pinnedTo, type TestCluster } from './builder.ts';

const partsOf = (c: TestCluster) => c.send('ResyncRequest', {}, 'r1').replies;

describe('a resync', () => {
  it('lists everything that the RM must know, tags included, and changes nothing', () => {
    const c = aCluster({ nodes: { n: 3 } });
    c.changeNode('drained', 'CREATE_DRAIN', 1, { rack: '7' });
    c.submit('a', { tags: { team: 'ml' } });
    c.foreign('f', 1, 'n');
    c.ask('a', 'v', 2, { priority: -1 });
    c.ask('a', 'daemon', 1, pinnedTo('n'));
    const parts = partsOf(c);
    expect(parts.every(({ inReplyTo }) => inReplyTo === 'r1')).toBe(true);
    expect(parts.map(({ body }) => body)).toMatchObject([
      {
        nodes: [
          { nodeID: 'n', action: 'CREATE' },
          { action: 'CREATE_DRAIN', attributes: { rack: '7' } },
        ],
      },
      { applications: [{ applicationID: 'a', queueName: 'root.a', state: 'Running', tags: { team: 'ml' } }] },
      { allocations: [{ allocationKey: 'v', nodeID: 'n', priority: -1 }] },
      { allocations: [{ allocationKey: 'f', allocationTags: { foreign: 'default' } }] },
      { pending: [{ allocationKey: 'daemon', nodeID: undefined, ...pinnedTo('n') }] },
      { releases: [{ allocationKey: 'v', terminationType: 'PREEMPTED_BY_SCHEDULER' }] },
      { last: true },
    ]);
    expect(partsOf(c)).toEqual(parts);
  });

  it('shows a member in an open swap as pending', () => {
    const c = aCluster({ nodes: { n: 1 } });
    c.ask('a', 'ph', 1, { taskGroupName: 't', placeholder: true });
    c.ask('a', 'm', 1, { taskGroupName: 't' });
    expect(Object.assign({}, ...partsOf(c).map(({ body }) => body))).toMatchObject({
      allocations: [{ allocationKey: 'ph', placeholder: true }],
      pending: [{ allocationKey: 'm', nodeID: undefined }],
      releases: [{ allocationKey: 'ph', terminationType: 'PLACEHOLDER_REPLACED' }],
    });
  });

  it('comes in bounded parts', () => {
    const c = aCluster({ nodes: { [`n0..${limits.itemsPerReply}`]: 1 } });
    const lengths = partsOf(c).map(({ body }) => ('nodes' in body ? body.nodes?.length : body));
    expect(lengths).toEqual([limits.itemsPerReply, 1, { last: true }]);
  });
});
