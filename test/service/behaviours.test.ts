import { describe, expect, it } from 'vitest';
import { aNode, anApplication, aRunningStack, aStack, asksOf, configOf } from './stack.ts';

describe('the lanes', () => {
  it('answer about nodes and configurations in the middle of a flood of asks', async () => {
    const { rm, until, settle, addNodes, placed } = await aRunningStack({
      tuning: { itemsPerSlice: 20, decisionsPerSlice: 20 },
    });
    await addNodes(aNode('large', 4000));
    const asks = asksOf('app', 2000);
    while (asks.length > 0) rm.send('AllocationRequest', { allocations: asks.splice(0, 20) });
    await until(() => placed().length > 0);

    const drain = rm.send('NodeRequest', { nodes: [{ nodeID: 'large', action: 'DRAIN_NODE' }] });
    const reload = rm.send('UpdateConfigurationRequest', { config: configOf([{ name: 'a' }]) });
    await until(() => !!drain.settledIn && !!reload.settledIn);
    await settle();
    // The running cycle took the drain in ahead of the asks that were already waiting.
    expect(placed().length).toBeLessThan(400);
    expect(rm.messages.allocation.at(-1)).toMatchObject({
      nodeSequence: drain.settledIn?.sequence,
      infraSequence: reload.settledIn?.sequence,
    });
  });

  it('apply and answer with the cycle off, and leave placement and events to it', async () => {
    const { cloud, rm, register, addNodes, addApplications, ask, get, invoke, placed } = aStack();
    cloud.cycleOn = false;
    expect(await register()).toEqual([{ accepted: true }]);
    expect(await addNodes(aNode('n1'))).toEqual([{ accepted: [{ nodeID: 'n1' }] }]);
    expect(await addApplications(anApplication('app'))).toMatchObject([{ accepted: [{ applicationID: 'app' }] }]);
    await ask(asksOf('app', 2));
    expect(await get('/partition/default/queue/root.a')).toMatchObject({ pendingResource: { slots: 2 } });
    expect([placed(), rm.events.size]).toEqual([[], 0]);

    await invoke('cycle', {});
    expect(placed()).toHaveLength(2);
    expect(rm.events.size).toBeGreaterThan(0);
  });

  it('carry on when a cycle that used to run stops coming, and REST shows what is not yet ingested', async () => {
    const { cloud, addNodes, addApplications, get } = await aRunningStack();
    cloud.cycleOn = false;
    await addNodes(aNode('n2'));
    expect(cloud.table.partitions.get('rm/state')?.get('head')).toMatchObject({ nodeIngested: 1 });
    for (const _again of [1, 2]) expect(await get('/partition/default/nodes')).toHaveLength(2);
    expect(await get('/partition/default/node/none')).toMatchObject({ status_code: 404 });
    expect(await addApplications(anApplication('late'))).toMatchObject([{ accepted: [{ applicationID: 'late' }] }]);
    expect(await get('/partition/default/nodes')).toHaveLength(2);
  });
});

describe('through the handlers', () => {
  it("a reload sets, changes and clears a queue's max and guarantee, and root's max follows the nodes", async () => {
    const { request, addNodes, get } = await aRunningStack();
    for (const slots of [3, 2, undefined]) {
      const resources = slots && { max: { slots }, guaranteed: { slots: slots - 1 } };
      await request('UpdateConfigurationRequest', { config: configOf([{ name: 'a', resources }]) });
      const { maxResource, guaranteedResource } = await get('/partition/default/queue/root.a');
      expect([maxResource?.slots, guaranteedResource?.slots]).toEqual([slots, slots && slots - 1]);
    }
    await addNodes(aNode('n2', 6));
    expect((await get('/partition/default/queues')).maxResource).toEqual({ slots: 10 });
    await addNodes({ nodeID: 'n1', action: 'DECOMISSION' });
    expect((await get('/partition/default/queues')).maxResource).toEqual({ slots: 6 });
  });

  it("outstanding requests share a parent's headroom, even with no nodes", async () => {
    const { rm, register, addApplications, ask } = aStack();
    await register(configOf([{ name: 'p', resources: { max: { slots: 5 } }, queues: [{ name: 'a' }, { name: 'b' }] }]));
    await addApplications(
      anApplication('one', 'root.p.a'),
      anApplication('two', 'root.p.a'),
      anApplication('three', 'root.p.b'),
    );
    for (const application of ['one', 'two', 'three']) await ask(asksOf(application, 3));
    expect(rm.bodies('UpdateContainerSchedulingStateRequest').map(({ state }) => state)).toEqual(
      Array(5).fill('FAILED'),
    );
  });

  it('queue events reach the bus', async () => {
    const { rm, register, request, addApplications, wait } = aStack();
    const rules = { placementrules: [{ name: 'provided', create: true }] };
    await register(configOf([{ name: 'a' }, { name: 'b' }, { name: 'c' }], rules));
    await addApplications(anApplication('app', 'root.made'));
    await request('ApplicationRequest', { remove: [{ applicationID: 'app' }] });
    const a = { name: 'a', resources: { max: { slots: 5 }, guaranteed: { slots: 2 } } };
    await request('UpdateConfigurationRequest', { config: configOf([a, { name: 'b', parent: true }], rules) });
    await wait(30_000);

    const events = rm.details('Queue Event');
    expect(
      events.map((each) => `${each.eventChangeType} ${each.eventChangeDetail ?? 'configured'} ${each.objectID}`).sort(),
    ).toEqual([
      'ADD QUEUE_APP root.made',
      'ADD QUEUE_DYNAMIC root.made',
      'ADD configured root',
      'ADD configured root.a',
      'ADD configured root.b',
      'ADD configured root.c',
      'REMOVE QUEUE_APP root.made',
      'REMOVE QUEUE_DYNAMIC root.made',
      'REMOVE configured root.c',
      'SET QUEUE_GUARANTEED root.a',
      'SET QUEUE_MAX root.a',
      'SET QUEUE_TYPE root.b',
    ]);
    expect(events.find((each) => each.eventChangeDetail === 'QUEUE_MAX')).toMatchObject({
      rmID: 'rm',
      partition: 'default',
      incarnation: rm.messages.infra[0].incarnation,
      amounts: { slots: 5 },
    });
  });

  it('preemption is off when a partition says so, and on again after a reload', async () => {
    const { register, request, addNodes, addApplications, ask, wait, released } = aStack();
    const queues = [{ name: 'a', resources: { guaranteed: { slots: 2 } } }, { name: 'b' }];
    const preemptionPolicy = { allowPreemptSelf: true, allowPreemptOther: true };
    await register(configOf(queues, { preemption: { enabled: false } }));
    await addNodes(aNode('n1'));
    await addApplications(anApplication('owner', 'root.a'), anApplication('borrower', 'root.b'));
    await ask(asksOf('borrower', 4, { preemptionPolicy }));
    await ask(asksOf('owner', 1, { preemptionPolicy }));
    await wait(100_000);
    expect(released()).toEqual([]);

    await request('UpdateConfigurationRequest', { config: configOf(queues) });
    await wait(100_000);
    expect(released()).toMatchObject([{ applicationID: 'borrower', terminationType: 'PREEMPTED_BY_SCHEDULER' }]);
  });
});
