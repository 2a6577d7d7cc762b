import { describe, expect, it } from 'vitest';
import { inGroupsOf } from '../../lib/collections.ts';
import { aNode, anApplication, aRunningStack, asksOf } from './stack.ts';

const minuteMs = 60_000;
const levels = ({ points }) => points.map(({ allocated, pending }) => `${allocated.slots ?? 0}+${pending.slots ?? 0}`);
const release = (stack, allocationKey) =>
  stack.request('AllocationRequest', {
    releases: { allocationsToRelease: [{ applicationID: 'app', allocationKey, terminationType: 'STOPPED_BY_RM' }] },
  });

/** Six asks for four slots, of which one ends every ten minutes. */
async function aBusyHour(options?) {
  const stack = await aRunningStack(options);
  await stack.ask(asksOf('app', 6));
  for (let index = 0; index < 6; index++) {
    await stack.wait(10 * minuteMs);
    await release(stack, `app-${index}`);
  }
  return stack;
}

describe('the stored history', () => {
  it.each([
    ['from the entries of the state', {}],
    ['after snapshots and clean-up', { tuning: { snapshotWeightMin: 1 } }],
  ])('is read by a new function %s', async (_, options) => {
    const { cloud, get } = await aBusyHour(options);
    const history = await get('/partition/default/queue/root.a/history');
    expect(levels(history)).toEqual(['0+0', '4+2', '4+1', '4+0', '3+0', '2+0', '1+0', '0+0']);
    expect((await get('/partition/default/waits')).queues['root.a']).toMatchObject({ count: 6, p90Ms: 1_200_000 });
    expect((await get('/events')).at(-1)).toMatchObject({ id: 1, partition: 'default', objectID: 'root' });
    const entries = cloud.table.items().filter(({ pk, sk }) => pk.startsWith('rm/state/') && sk.startsWith('entry'));
    expect(entries.length < 8).toBe('tuning' in options);
  });

  it('keeps up with the cluster in a warm function, across snapshots', async () => {
    const stack = await aRunningStack({ tuning: { snapshotWeightMin: 1 } });
    for (let count = 1; count <= 4; count++) {
      await stack.wait(minuteMs);
      await stack.ask(asksOf('app', count).slice(-1));
      expect(levels(await stack.get('/partition/default/queue/root/history')).at(-1)).toBe(`${count}+0`);
    }
  });

  it('is whole when one snapshot has more to copy than an entry takes', async () => {
    const { cloud, addApplications, get } = await aRunningStack({ tuning: { snapshotWeightMin: 40_000 } });
    const ids = Array.from({ length: 2000 }, (_, n) => `${n}-`.padEnd(900, 'x'));
    for (const some of inGroupsOf(200, ids)) await addApplications(...some.map((id) => anApplication(id)));
    await addApplications(anApplication('last'));
    const events = await get('/events?search=-xxx&limit=9999');
    expect(events.map(({ referenceID }) => referenceID).reverse()).toEqual(ids);
    expect(cloud.table.items().find(({ pk }) => pk === 'rm/history').sequence).toBeGreaterThan(1);
  });

  it('takes no write of its own between snapshots, and none on an idle cluster', async () => {
    const { cloud, get, wait } = await aBusyHour();
    await wait(5 * minuteMs);
    const before = cloud.table.items();
    expect(before.filter(({ pk }) => pk.includes('history'))).toEqual([]);
    await wait(60 * minuteMs);
    await get('/partition/default/queue/root.a/history');
    expect(cloud.table.items()).toEqual(before);
  });

  it("is read without the state's snapshot", async () => {
    const { cloud, get } = await aBusyHour({ tuning: { snapshotWeightMin: 1 } });
    const snapshots = cloud.table.items().filter(({ pk, sk }) => pk.startsWith('rm/state/') && sk.startsWith('snap'));
    expect(snapshots).not.toEqual([]);
    for (const key of snapshots) await cloud.table.delete([key]);
    expect(levels(await get('/partition/default/queue/root.a/history'))).toContain('4+2');
  });

  it('begins with the oldest entry that is left, when snapshots were taken before it was first stored', async () => {
    const { cloud, get } = await aBusyHour();
    const items = cloud.table.items().filter(({ pk }) => pk.startsWith('rm/state'));
    const { pk, sk, sequence } = items.find((item) => item.sk === 'head');
    await cloud.table.delete(
      items.filter((item) => item.sk.startsWith('entry') && Number(item.sk.split('/')[1]) === 1),
    );
    await cloud.table.update(
      { pk, sk },
      { snapshot: JSON.stringify({ sequence, previousSequence: sequence - 1 }) },
      [],
    );
    expect(levels(await get('/partition/default/queue/root.a/history'))).toContain('4+2');
  });

  it('outlives a registration that wipes the cluster', async () => {
    const stack = await aRunningStack();
    await stack.ask(asksOf('app', 2));
    await stack.wait(minuteMs);
    await stack.register();
    await stack.wait(minuteMs);
    await stack.addNodes(aNode('n1'));
    await stack.addApplications(anApplication('app'));
    await stack.ask(asksOf('app', 2));
    expect(levels(await stack.get('/partition/default/queue/root.a/history'))).toEqual(['0+0', '2+0', '0+0', '2+0']);
  });
});
