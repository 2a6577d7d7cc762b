import { describe, expect, it } from 'vitest';
import { aNode, aRunningStack, asksOf } from './stack.ts';

const release = (allocationKey: string) => ({
  releases: { allocationsToRelease: [{ allocationKey, applicationID: 'app', terminationType: 'STOPPED_BY_RM' }] },
});

/** One ask runs, so that the application lives on. */
async function aQuietStack(options?: Parameters<typeof aRunningStack>[0]) {
  const stack = await aRunningStack(options);
  await stack.addNodes(aNode('large', 1000));
  await stack.wait(60_000);
  await stack.ask(asksOf('app', 1, { allocationKey: 'first' }));
  await stack.wait(60_000);
  stack.cloud.calls.length = 0;
  return stack;
}

describe('a request that comes alone', () => {
  it('takes six calls until all is quiet, events included', async () => {
    const { cloud, rm, ask, request, wait, placed } = await aQuietStack();
    const calls = ['get', 'put', 'putEvents', 'send', 'update', 'update'];
    await ask(asksOf('app', 1));
    await wait(600_000);
    expect(cloud.calls.splice(0).sort()).toEqual(calls);
    expect([placed().length, rm.details('Queue Usage').at(-1).queues[0].allocated]).toEqual([2, { slots: 2 }]);

    await request('AllocationRequest', release('app-0'));
    await wait(600_000);
    expect(cloud.calls.sort()).toEqual(calls);
    expect(rm.details('Allocations Finished')).toHaveLength(1);
  });

  it.each([1000, 9990])('seldom wakes the cycle at one every %d ms, and the last usage follows', async (ms) => {
    const { cloud, rm, wait } = await aQuietStack();
    for (const each of asksOf('app', 120)) {
      rm.send('AllocationRequest', { allocations: [each] });
      await wait(ms);
    }
    expect(cloud.calls.length / 120).toBeLessThan(7.5);
    await wait(14_000);
    expect(rm.details('Queue Usage').at(-1).queues[0].allocated).toEqual({ slots: 121 });
  });

  it('goes back to its handler after a burst, although the next always comes before the cycle would stop', async () => {
    const { cloud, rm, wait, placed } = await aQuietStack({ tuning: { lingerMs: 1000 } });
    const asks = asksOf('app', 460);
    const sendSingly = async (count: number) => {
      for (const each of asks.splice(0, count)) {
        rm.send('AllocationRequest', { allocations: [each] });
        await wait(500);
      }
    };
    rm.send('AllocationRequest', { allocations: asks.splice(0, 400) });
    await sendSingly(10);
    cloud.calls.length = 0;
    await sendSingly(50);
    expect(cloud.calls.length / 50).toBeLessThan(12);
    expect(placed()).toHaveLength(461);
  });

  it.each(['a timer', 'the schedule'])('is sent by its handler alone, although %s comes meanwhile', async (what) => {
    const { cloud, rm, wait } = await aQuietStack();
    const { onSend } = cloud;
    const timer = { body: JSON.stringify({ rmID: rm.rmID, at: 1 }), attributes: { ApproximateReceiveCount: 1 } };
    cloud.onSend = (url, message) => {
      cloud.onSend = onSend;
      onSend(url, message);
      cloud.invoke('cycle', what === 'a timer' ? { Records: [timer] } : {});
    };
    rm.send('AllocationRequest', { allocations: asksOf('app', 1) });
    await wait(600_000);
    const writes = cloud.calls.filter((call) => call !== 'get' && call !== 'query');
    expect(writes.sort()).toEqual(['put', 'putEvents', 'send', 'update', 'update']);
  });

  it('is applied once if it comes again, by either way and after a snapshot', async () => {
    const { cloud, rm, wait, placed, ask } = await aQuietStack({ tuning: { snapshotWeightMin: 2000 } });
    const sent = rm.send('AllocationRequest', { allocations: asksOf('app', 1) });
    for (let round = 0; round < 12; round++) {
      await wait(30_000);
      cloud.killAll();
      rm.sendAgain(sent);
      await ask(asksOf('app', round % 3 === 0 ? 300 : 1, { resourcePerAlloc: { gpu: 1 }, applicationID: 'none' }));
    }
    expect(placed()).toHaveLength(2);
  });

  it('is left to the cycle if the cluster is large', async () => {
    const { cloud, ask, placed } = await aQuietStack({ tuning: { largeMemoryBytes: 0 } });
    cloud.cycleOn = false;
    await ask(asksOf('app', 1));
    expect(placed()).toHaveLength(1);
  });

  it('is not placed where the cycle is turned off', async () => {
    const { cloud, ask, placed } = await aQuietStack();
    cloud.environment.FAIRLEAD_CYCLE = 'off';
    cloud.cycleOn = false;
    cloud.killAll();
    await ask(asksOf('app', 1));
    expect(placed()).toHaveLength(1);
  });
});
