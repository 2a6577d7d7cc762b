import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Engine } from '../../lib/engine/engine.ts';
import { readAllAccounting } from '../../lib/protocol/accounting.ts';
import { aNode, anApplication, aRunningStack, aStack, asksOf, configOf } from './stack.ts';

/** Leaves a cluster one MiB. */
const environment = { FAIRLEAD_MEMORY_MB: '257' };
const refusal = expect.stringMatching(/memory limit of a scheduler with memorySize 257/);
const long = { note: 'x'.repeat(14_000) };
const rejectedIn = (bodies) => bodies.flatMap((body) => body.rejectedAllocations ?? []);

describe('the memory limit', () => {
  it('refuses asks and applications by name, and takes them again once there is room', async () => {
    const { ask, addApplications, request, invoke, measured, get } = await aRunningStack({ environment });
    const rejectedAllocations = rejectedIn(await ask(asksOf('app', 1500)));
    expect(1500 - rejectedAllocations.length).toBeGreaterThan(450);
    expect(rejectedAllocations[0].reason).toEqual(refusal);
    expect(await addApplications(anApplication('late'))).toMatchObject([{ rejected: [{ reason: refusal }] }]);
    await invoke('cycle', {});
    expect(measured('MemoryPercent')).toEqual([100]);
    const { Healthy, HealthChecks } = await get('/scheduler/healthcheck');
    expect([Healthy, HealthChecks[2]]).toMatchObject([false, { Name: 'Memory', DiagnosisMessage: refusal }]);

    await request('ApplicationRequest', { remove: [{ applicationID: 'app' }] });
    expect(await get('/scheduler/healthcheck')).toMatchObject({ Healthy: true });
    expect(await addApplications(anApplication('late'))).toMatchObject([{ accepted: [{}] }]);
  });

  it.each([
    ['tags', { allocationTags: long }],
    ['foreign allocations', { allocationTags: { ...long, foreign: 'default' }, nodeID: 'n1' }],
  ])('counts the length of %s', async (_, more) => {
    const { ask } = await aRunningStack({ environment });
    expect(rejectedIn(await ask(asksOf('app', 20, more))).length).toBeOneOf([9, 10]);
  });

  it('is not used up by applications that have ended', async () => {
    const { addApplications, request } = await aRunningStack({ environment });
    for (let round = 0; round < 15; round++) {
      const applicationID = `app-${round}`;
      const answer = await addApplications({ ...anApplication(applicationID), tags: long });
      expect(answer).toMatchObject([{ accepted: [{ applicationID }] }]);
      await request('ApplicationRequest', { remove: [{ applicationID }] });
    }
  });

  it('is not used up by the accounting of users who have gone', async () => {
    const { addApplications, ask, request } = await aRunningStack({ environment });
    for (let round = 0; round < 50; round++) {
      const ids = Array.from({ length: 4 }, (_, n) => `u${round}-${n}`);
      const answer = await addApplications(
        ...ids.map((id) => ({ ...anApplication(id), ugi: { user: id.padEnd(1000, 'x') } })),
      );
      expect(answer[0].accepted).toHaveLength(4);
      await ask(ids.flatMap((id) => asksOf(id, 1)));
      await request('ApplicationRequest', { remove: ids.map((applicationID) => ({ applicationID })) });
    }
  });

  it('keeps the accounting of a few users when that of very many queues must go', async () => {
    const { register, addNodes, addApplications, ask, request, wait, get } = aStack({ environment });
    await register(configOf([], { placementrules: [{ name: 'provided', create: true }] }));
    await addNodes(aNode('n1', 100));
    for (let round = 0; round < 20; round++) {
      const ids = Array.from({ length: 12 }, (_, n) => `q${round}-${n}`.padEnd(64, 'x'));
      await addApplications(...ids.map((id) => ({ ...anApplication(id, `root.${id}`), ugi: { user: `u${round}` } })));
      await ask(ids.flatMap((id) => asksOf(id, 1)));
      await request('ApplicationRequest', { remove: ids.map((applicationID) => ({ applicationID })) });
      await wait(60_000);
    }
    const { queues, users } = await get('/partition/default/accounting');
    expect(Object.keys(users)).toHaveLength(20);
    expect(['q0-0', 'q19-0'].map((id) => `root.${id.padEnd(64, 'x')}` in queues)).toEqual([false, true]);
  });

  it('gives back what resource types took, once no ask has them', async () => {
    const { addApplications, ask, request } = await aRunningStack({ environment });
    await addApplications(...Array.from({ length: 70 }, (_, n) => anApplication(`idle-${n}`)));
    const resourcePerAlloc = Object.fromEntries(Array.from({ length: 64 }, (_, n) => [`type-${n}`, 1]));
    await ask(asksOf('app', 1, { resourcePerAlloc }));
    await ask(asksOf('idle-0', 100));
    expect(await addApplications(anApplication('late'))).toMatchObject([{ rejected: [{ reason: refusal }] }]);
    const allocationsToRelease = [{ applicationID: 'app', allocationKey: 'app-0', terminationType: 'STOPPED_BY_RM' }];
    await request('AllocationRequest', { releases: { allocationsToRelease } });
    expect(await addApplications(anApplication('late'))).toMatchObject([{ accepted: [{}] }]);
  });

  it('lets a full cluster resize its asks, but not without end', async () => {
    const { ask } = await aRunningStack({ environment });
    await ask(asksOf('app', 1500));
    const resized = asksOf('app', 450).map((each, n) => ({ ...each, resourcePerAlloc: { slots: 2 + n } }));
    expect(rejectedIn(await ask(resized.slice(0, 20)))).toEqual([]);
    expect(rejectedIn(await ask(resized)).at(-1).reason).toEqual(refusal);
    expect(rejectedIn(await ask(resized.slice(0, 20)))).toEqual([]);
  });

  it('gives nodes a fifth, also across a restart, and never refuses their removal', async () => {
    const { cloud, addNodes } = await aRunningStack({ environment, tuning: { snapshotWeightMin: 1 } });
    const labelled = (id: string) => ({ ...aNode(id), attributes: long });
    await addNodes(labelled('n2'), labelled('n3'));
    cloud.killAll();
    const answer = await addNodes(labelled('n4'), { ...labelled('n1'), action: 'UPDATE' });
    expect(answer).toMatchObject([{ rejected: [{ reason: refusal }, { reason: refusal }] }]);
    expect(await addNodes({ nodeID: 'n2', action: 'DECOMISSION' }, labelled('n4'))).toEqual([
      { accepted: [{ nodeID: 'n4' }] },
    ]);
  });

  it('lets a stored cluster that is over it open, and schedule on', async () => {
    const { cloud, ask, addNodes, placed, get } = await aRunningStack();
    await ask(asksOf('app', 2000));
    Object.assign(cloud.environment, environment);
    cloud.killAll();
    await addNodes(aNode('n2'));
    expect(placed()).toHaveLength(8);
    expect(await get('/partitions')).toMatchObject([{ pendingAsks: 1992 }]);
  });
});

describe('the overview of a large cluster', () => {
  const paths = [
    '/scheduler/healthcheck',
    '/clusters',
    '/partitions',
    '/partition/default/queues',
    '/partition/default/queue/root?subtree',
    '/partition/default/nodes?summary=&limit=1000',
    '/partition/default/applications/active?queue=root.a&limit=6&summary=&waiting=',
    '/partition/default/application/app/explain?limit=5',
  ];

  async function aLargeStack() {
    const stack = await aRunningStack({ tuning: { largeMemoryBytes: 0 } });
    await stack.ask(asksOf('app', 9));
    await stack.wait(30_000);
    const getAll = async () => {
      const answers: unknown[] = [];
      for (const path of paths) answers.push(await stack.get(path));
      return answers;
    };
    return { ...stack, getAll };
  }

  it('gives a new function the answers that the state gives, without loading it', async () => {
    const { getAll, get } = await aLargeStack();
    const absorb = vi.spyOn(Engine.prototype, 'absorb');
    onTestFinished(() => absorb.mockRestore());
    const stored = await getAll();
    expect(absorb).not.toHaveBeenCalled();
    expect(stored[2]).toMatchObject([{ pendingAsks: 5, totalContainers: 4 }]);
    await get('/partition/default/node/n1');
    expect(absorb).toHaveBeenCalled();
    expect(await getAll()).toEqual(stored);
  });

  it('is passed over if it is damaged', async () => {
    const { cloud, get } = await aLargeStack();
    const chunks = cloud.table.items().filter(({ sk }) => sk.startsWith('overview/'));
    expect(chunks).toHaveLength(2);
    for (const chunk of chunks) await cloud.table.put({ ...chunk, data: Buffer.from('torn') });
    expect(await get('/partitions')).toMatchObject([{ pendingAsks: 5 }]);
  });

  it('does not hide a cycle that has stopped', async () => {
    const { cloud, addApplications, wait, get } = await aLargeStack();
    cloud.cycleOn = false;
    await addApplications(anApplication('next'));
    await wait(200_000);
    expect(await get('/scheduler/healthcheck')).toMatchObject({ Healthy: false });
  });
});

describe('accounting', () => {
  it('is whole without a limit, and its pages add up to the same', async () => {
    const { addApplications, ask, request, wait, get } = await aRunningStack();
    for (const user of ['bo', 'cy', '__proto__']) {
      await addApplications({ ...anApplication(user), ugi: { user } });
      await ask(asksOf(user, 1));
      await wait(1000);
      await request('ApplicationRequest', { remove: [{ applicationID: user }] });
    }
    const whole = await get('/partition/default/accounting');
    expect([Object.keys(whole), Object.keys(whole.users).length]).toEqual([['queues', 'users'], 3]);
    const readPage = vi.fn(({ after = '' }) => get(`/partition/default/accounting?limit=2&after=${after}`));
    expect(await readAllAccounting(readPage)).toEqual(whole);
    expect(readPage).toHaveBeenCalledTimes(3);
  });

  it.each(['bo', 'root.a', 'User:bo'])('refuses to page after %s, which would repeat or skip names', async (after) => {
    const { get } = await aRunningStack();
    expect(await get(`/partition/default/accounting?limit=1&after=${after}`)).toMatchObject({
      status_code: 400,
      message: expect.stringContaining('after must be the next of the previous page'),
    });
  });

  it('lists a queue from when it is made, and after it has gone only if it ran something', async () => {
    const { register, addNodes, addApplications, ask, request, wait, get } = aStack();
    const listed = async () => Object.keys((await get('/partition/default/accounting?limit=9')).queues);
    await register(configOf([], { placementrules: [{ name: 'provided', create: true }] }));
    await addNodes(aNode('n1'));
    expect(await listed()).toEqual(['root']);
    await addApplications(anApplication('ran', 'root.ran'), anApplication('idle', 'root.idle'));
    await ask(asksOf('ran', 1));
    expect(await listed()).toEqual(['root', 'root.idle', 'root.ran']);
    await request('ApplicationRequest', { remove: [{ applicationID: 'ran' }, { applicationID: 'idle' }] });
    await wait(20_000);
    expect(await listed()).toEqual(['root', 'root.ran']);
  });
});
