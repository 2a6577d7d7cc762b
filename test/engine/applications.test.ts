import { describe, expect, it } from 'vitest';
import { aCluster, START_MS } from './builder.ts';

const DAY = 86_400;

function running() {
  const c = aCluster({ nodes: { n: 4 } });
  c.ask('a', 'k', 1);
  return c;
}

describe('an application', () => {
  it('is New until it asks, and reports each state before what it leads to', () => {
    const c = aCluster({ nodes: { n: 4 } });
    expect(c.submit('a').story).toEqual(['accepted a']);
    expect(c.wait(9 * DAY).story).toEqual([]);
    expect(c.ask('a', 'k', 1).story).toEqual(['state a Accepted', 'state a Running', 'placed k@n']);
    expect(c.release('k').story).toEqual(['state a Completing', 'released k STOPPED_BY_RM']);
  });

  it('completes after 30 idle seconds and expires after 3 days, each at its own time', () => {
    const c = running();
    c.release('k');
    expect(c.wait(29.999).states).toEqual([]);
    const at = (seconds: number) => `${START_MS + seconds * 1000}000000`;
    expect(c.wait(4 * DAY).replies.flatMap(({ body }) => ('updated' in body ? body.updated : []))).toEqual([
      { applicationID: 'a', state: 'Completed', message: 'completeApplication', stateTransitionTimestamp: at(30) },
      {
        applicationID: 'a',
        state: 'Expired',
        message: 'expireApplication',
        stateTransitionTimestamp: at(30 + 3 * DAY),
      },
    ]);
    expect(c.engine.dueAt()).toBeUndefined();
  });

  it('runs again on a new ask while Completing', () => {
    const c = running();
    c.release('k');
    expect(c.ask('a', 'huge', 9).states).toEqual(['a Running']);
    expect(c.wait(60).states).toEqual([]);
    expect(c.release('huge').story).toEqual(['state a Completing']);
  });

  it('takes no asks once Completed, and frees its id', () => {
    const c = running();
    c.release('k');
    c.wait(30);
    expect(c.ask('a', 'late', 1).rejected).toMatch(/^late: application "a" is not live/);
    expect(c.submit('a').story).toEqual(['accepted a']);
    expect(c.wait(4 * DAY).states).toEqual([]);
  });

  it.each<[string, (c: ReturnType<typeof aCluster>) => unknown, string[]]>([
    ['New', (c) => c.submit('a'), []],
    ['Accepted', (c) => c.ask('a', 'k', 9), []],
    ['Running', (c) => c.ask('a', 'k', 4), ['k STOPPED_BY_RM']],
    ['Completing', (c) => [c.ask('a', 'k', 4), c.release('k')], []],
  ])('that is removed while %s reports one final state (S20)', (_, prepare, released) => {
    const c = aCluster({ nodes: { n: 4 } });
    prepare(c);
    expect(c.remove('a')).toMatchObject({ states: ['a Completed'], released });
    expect(c.wait(4 * DAY).story).toEqual([]);
    c.submit('a');
    expect(c.ask('a', 'all', 4).placed).toEqual(['all']);
  });

  it('is added before the removals of the same request, and an unknown one is not removed', () => {
    const c = aCluster();
    const application = { applicationID: 'a', queueName: 'root.a', ugi: { user: 'ana' } };
    const remove = [{ applicationID: 'a' }, { applicationID: 'unknown' }];
    expect(c.send('ApplicationRequest', { remove, new: [application] }).story).toEqual([
      'accepted a',
      'state a Completed',
    ]);
  });
});

describe('an ask', () => {
  it.each<[string, string, Record<string, unknown>, RegExp]>([
    ['an unknown partition', 'a', { partitionName: 'DEFAULT' }, /partition "DEFAULT"/],
    ['an unknown application', 'a', { applicationID: 'nobody' }, /application "nobody"/],
    ['an unknown node', 'a', { nodeID: 'gone' }, /node "gone"/],
    ['nothing', 'a', { resourcePerAlloc: { memory: 0 } }, /contains no resources/],
    ['less than nothing', 'a', { resourcePerAlloc: { resources: { gpu: { value: -1 } } } }, /negative/],
    ['a placeholder without a group (G1)', 'a', { placeholder: true }, /taskGroupName/],
  ])('for %s is rejected alone', (_, application, fields, reason) => {
    const c = running();
    const ask = { applicationID: application, resourcePerAlloc: { memory: 1 } };
    const allocations = [
      { ...ask, allocationKey: 'bad', ...fields },
      { ...ask, allocationKey: 'good' },
    ];
    const news = c.send('AllocationRequest', { allocations });
    expect(news.rejected).toMatch(reason);
    expect(news.placed).toEqual(['good']);
  });

  it('is announced without its tags, priority or partition', () => {
    const kept = { taskGroupName: 't', originator: true, preemptionPolicy: { allowPreemptSelf: true } };
    const { replies } = running().ask('a', 'x', 2, { ...kept, priority: 3, allocationTags: { k: 'v' } });
    const resourcePerAlloc = { resources: { memory: { value: '2' } } };
    expect(replies).toEqual([
      {
        type: 'AllocationResponse',
        body: { new: [{ allocationKey: 'x', applicationID: 'a', nodeID: 'n', resourcePerAlloc, ...kept }] },
      },
    ]);
  });

  it('that the RM has placed passes every limit, new or pending', () => {
    const c = aCluster({ queues: { a: { max: 1 } } });
    c.changeNode('n', 'CREATE_DRAIN', 2);
    expect(c.ask('a', 'new', 5, { nodeID: 'n' }).story).toEqual([
      'state a Accepted',
      'state a Running',
      'placed new@n',
    ]);
    c.ask('a', 'pending', 2);
    expect(c.ask('a', 'pending', 3, { nodeID: 'n' }).story).toEqual(['placed pending@n']);
    expect([c.usage('root.a')?.allocated, c.usage('root.a')?.pending]).toEqual([{ memory: 8 }, {}]);
  });

  it('that is sent again changes size, and keeps its priority', () => {
    const c = aCluster();
    c.ask('a', 'first second', 5);
    expect(c.ask('a', 'second', 1, { priority: 9 }).story).toEqual([]);
    expect(c.node('n', 6).placed).toEqual(['first', 'second']);
  });

  it('that is placed is resized where it is, in silence', () => {
    const c = aCluster({ nodes: { n1: 4 } });
    c.ask('a', 'k waiting', 3);
    c.node('n2', 1);
    expect(c.ask('a', 'k', 9, { nodeID: 'n2' }).story).toEqual([]);
    expect(c.usage('root')?.allocated).toEqual({ memory: 9 });
    expect(c.ask('a', 'k', 1).placements).toEqual(['waiting@n1']);
  });

  it("may share a key and a node with another application's", () => {
    const c = running();
    c.ask('b', 'k', 3);
    c.release('k');
    expect(c.ask('c', 'c1..4', 1).placed).toHaveLength(3);
  });
});

describe('a release', () => {
  it.each([
    ['STOPPED_BY_RM', ['k STOPPED_BY_RM']],
    ['UNKNOWN_TERMINATION_TYPE', ['k STOPPED_BY_RM']],
    ['PLACEHOLDER_REPLACED', ['k STOPPED_BY_RM']],
    ['PREEMPTED_BY_SCHEDULER', []],
    ['TIMEOUT', []],
  ])('of type %s frees the allocation and its key', (type, released) => {
    const c = running();
    expect(c.release('k', type)).toMatchObject({ released, states: ['a Completing'] });
    expect(c.release('k', type).story).toEqual([]);
    expect(c.ask('a', 'k', 4).placed).toEqual(['k']);
  });

  it.each([
    ['STOPPED_BY_RM', []],
    ['PREEMPTED_BY_SCHEDULER', []],
    ['PLACEHOLDER_REPLACED', []],
    ['TIMEOUT', ['big']],
  ])('of type %s for a pending ask gets no reply and leaves %j', (type, placed) => {
    const c = running();
    c.ask('a', 'big', 9);
    expect(c.release('big', type).story).toEqual([]);
    expect(c.node('large', 9).placed).toEqual(placed);
  });

  it('comes after the asks of the same request, and names the full partition', () => {
    const c = running();
    const { replies } = c.send('AllocationRequest', {
      releases: { allocationsToRelease: [{ applicationID: 'a', allocationKey: 'k' }] },
      allocations: [{ applicationID: 'a', allocationKey: 'big', resourcePerAlloc: { memory: 9 } }],
    });
    expect(replies[0]?.body).toMatchObject({
      released: [{ partitionName: '[rm]default', message: 'allocation remove as per RM request' }],
    });
  });

  it('with no key ends everything, and the application completes (S19)', () => {
    const c = running();
    c.ask('a', 'big', 9);
    expect(c.releaseAll('a').story).toEqual(['state a Completing', 'released k STOPPED_BY_RM']);
    expect(c.wait(30).states).toEqual(['a Completed']);
  });

  it('with no key completes a Completing application at once', () => {
    const c = running();
    c.release('k');
    expect(c.releaseAll('a').states).toEqual(['a Completed']);
  });

  it('with no key and type TIMEOUT leaves the pending asks', () => {
    const c = running();
    c.ask('a', 'all', 4);
    expect(c.releaseAll('a', 'TIMEOUT').story).toEqual(['placed all@n']);
  });
});
