import { describe, expect, it } from 'vitest';
import { refusalOf } from '../faults/witness.ts';
import { aNode, anApplication, aRunningStack, aStack, asksOf, configOf } from './stack.ts';

describe('a bad request', () => {
  it.each([
    ['infra', '{"type":', /not JSON/],
    ['node', '{"type":"NodeRequest","body":{"rmID":"rm","nodes":7}}', /body\.nodes/],
    ['node', '{"type":"NodeRequest","body":{"rmID":"other"}}', /other is not the MessageGroupId/],
    ['allocation', '{"type":"NodeRequest","body":{"rmID":"rm"}}', /belongs on the node lane/],
    ['allocation', '{"type":"\\uffff\\u0000","body":{}}', /^type/],
  ] as const)('on the %s lane is answered, kept and passed: %s', async (lane, body, reason) => {
    const { cloud, rm, ask, placed, measured } = await aRunningStack();
    const { messageId } = cloud.post(lane, 'rm', body);
    await ask(asksOf('app', 1));
    const errors = rm.messages[lane].flatMap(({ replies }) => replies).filter(({ type }) => type === 'ErrorResponse');
    expect(errors).toMatchObject([{ body: { messageID: messageId, reason: expect.stringMatching(reason) } }]);
    expect(cloud.deadLetters).toMatchObject([
      { body, attributes: { lane, rmID: 'rm', epoch: '1', reason: expect.stringMatching(reason) } },
    ]);
    expect([placed().length, measured('DeadLetters')]).toEqual([1, [1]]);
  });

  it('that fills a whole message is kept whole', async () => {
    const { cloud, settle } = await aRunningStack();
    cloud.post('node', 'rm', 'x'.repeat(2 ** 20));
    await settle();
    expect(cloud.deadLetters.map(({ body }) => body.length)).toEqual([2 ** 20]);
  });

  it.each(['bug-throws', 'bug-unbalances', 'bug-kills'])(
    'that meets %s is refused alone, and leaves no trace',
    async (name) => {
      const { cloud, rm, settle, get } = await aRunningStack();
      cloud.startSchedule();
      const sent = ['before', name, 'after'].map((id) => rm.send('ApplicationRequest', { new: [anApplication(id)] }));
      await settle();
      expect(sent.map((each) => refusalOf(each) !== undefined)).toEqual([false, true, false]);
      expect(cloud.deadLetters.map(({ body }) => body)).toEqual([sent[1].copies[0].body]);
      const applications = await get('/partition/default/applications/active');
      expect(applications.map((each: { applicationID: string }) => each.applicationID)).toEqual([
        'after',
        'app',
        'before',
      ]);
    },
  );

  it.each(['bug-throws', 'bug-kills'])('that meets %s in a handler does not take its batch with it', async (name) => {
    const { rm, settle, get } = await aRunningStack();
    const sent = ['before', name, 'after'].map((id) => rm.send('NodeRequest', { nodes: [aNode(id)] }));
    await settle();
    expect(sent.map((each) => refusalOf(each) !== undefined)).toEqual([false, true, false]);
    expect(await get('/partition/default/nodes')).toHaveLength(3);
  });
});

describe('a good request', () => {
  it('outlasts a short outage of the table without being delivered again', async () => {
    const { cloud, rm, wait, settle } = await aRunningStack();
    cloud.weather.set({ throttle: 1 });
    const sent = rm.send('NodeRequest', { nodes: [aNode('n2')] });
    await wait(5000);
    cloud.weather.set({});
    await settle();
    expect([sent.copies[0].receives, refusalOf(sent)]).toEqual([1, undefined]);
  });

  it('outlasts any outage of the table', async () => {
    const { cloud, rm, wait, settle } = await aRunningStack();
    cloud.weather.set({ throttle: 1 });
    const sent = rm.send('NodeRequest', { nodes: [aNode('n2')] });
    await wait(600_000);
    cloud.weather.set({});
    await settle();
    expect(sent.copies[0].receives).toBeGreaterThan(20);
    expect(sent.replies).toMatchObject([{ body: { accepted: [{ nodeID: 'n2' }] } }]);
  });

  it('is applied once under one id, across cold starts and registrations', async () => {
    const { cloud, rm, register, settle, get } = await aRunningStack();
    const sent = rm.send('NodeRequest', { nodes: [aNode('n2')] });
    await settle();
    await register();
    cloud.killAll();
    rm.sendAgain(sent);
    await settle();
    expect(sent.replies).toHaveLength(1);
    expect(await get('/partition/default/nodes')).toEqual([]);
  });

  it('is applied once under one message id, if it has no id', async () => {
    const { cloud, rm, wait } = await aRunningStack();
    cloud.weather.set({ duplicateDelivery: 1 });
    const message = cloud.post(
      'node',
      'rm',
      JSON.stringify({ type: 'NodeRequest', body: { rmID: 'rm', nodes: [aNode('n2')] } }),
    );
    await wait(100_000);
    expect(message.receives).toBeGreaterThan(3);
    expect(rm.messages.node.slice(1)).toMatchObject([
      { applied: [], replies: [{ body: { accepted: [{ nodeID: 'n2' }] } }] },
    ]);
  });

  it('waits for a first registration that it outran, but not for long', async () => {
    const { rm, wait, register, addNodes, addApplications } = aStack();
    const notRegistered = [{ reason: expect.stringContaining('not registered') }];
    expect(await addNodes(aNode('n0'))).toMatchObject(notRegistered);
    expect(await addApplications(anApplication('app'))).toMatchObject(notRegistered);
    const early = [
      rm.send('NodeRequest', { nodes: [aNode('n1')] }),
      rm.send('ApplicationRequest', { new: [anApplication('app')] }),
    ];
    await wait(2000);
    await register();
    expect(early.map(({ replies }) => replies[0].body)).toMatchObject([{ accepted: [{}] }, { accepted: [{}] }]);
  });

  it('has its replies served over REST, on every lane', async () => {
    const { rm, ask, get } = await aRunningStack();
    await ask([]);
    for (const { id, replies } of rm.sent.values()) expect(await get(`/requests/${id}`)).toEqual({ id, replies });
    expect(await get('/requests/unknown')).toMatchObject({ status_code: 404 });
  });

  it('gets a long answer in parts that fit, and is settled by the last', async () => {
    const { cloud, rm, ask, request } = await aRunningStack();
    const allocationTags = { note: 'é'.repeat(1000) };
    await ask(asksOf('app', 400, { allocationTags }));
    const before = rm.messages.allocation.length;
    const sizes: number[] = [];
    cloud.onSend = (_url, { body }) => sizes.push(Buffer.byteLength(body));
    const parts = await request('ResyncRequest', {});
    expect(Math.max(...sizes)).toBeLessThanOrEqual(262_144);
    expect(parts.flatMap((part) => part.pending ?? [])).toHaveLength(396);
    expect(parts.map((part) => part.last)).toEqual([...Array(parts.length - 1).fill(undefined), true]);
    const settling = rm.messages.allocation.slice(before).map(({ applied }) => applied.length);
    expect(settling).toEqual([...Array(settling.length - 1).fill(0), 1]);
    expect(settling.length).toBeGreaterThan(3);
  });
});

describe('registering again', () => {
  it('wipes the cluster and raises the epoch, while sequences count on', async () => {
    const { rm, register, addNodes, get } = await aRunningStack();
    await register();
    expect(await get('/partition/default/applications/active')).toEqual([]);
    expect(await addNodes(aNode('n1'))).toEqual([{ accepted: [{ nodeID: 'n1' }] }]);
    expect(rm.messages.node.map(({ sequence, epoch }) => `${sequence} in ${epoch}`)).toEqual(['1 in 1', '2 in 2']);
  });

  it('changes nothing with ifAbsent', async () => {
    const { rm, request, get } = await aRunningStack();
    expect(await request('RegisterResourceManagerRequest', { ifAbsent: true })).toEqual([{ accepted: true }]);
    expect([rm.epoch, (await get('/partition/default/nodes')).length]).toEqual([1, 1]);
  });

  it.each([
    ['UpdateConfigurationRequest', { config: configOf([]) }],
    ['NodeRequest', { nodes: [aNode('n2')] }],
    ['ApplicationRequest', { new: [anApplication('late')] }],
  ] as const)('refuses a %s of the older epoch', async (type, body) => {
    const { cloud, register, request } = await aRunningStack();
    await register();
    expect(await request(type, body, { epoch: 1 })).toMatchObject([
      { reason: expect.stringMatching(/epoch 1.*epoch 2/) },
    ]);
    expect(cloud.deadLetters).toMatchObject([{ attributes: { epoch: '1' } }]);
    expect(await request(type, body, { epoch: 2 })).toMatchObject([{ accepted: expect.anything() }]);
  });

  it.each([
    ['NodeRequest', { nodes: [aNode('n2')] }],
    ['ApplicationRequest', { new: [anApplication('late')] }],
  ] as const)('refuses a %s with no epoch that was sent before', async (type, body) => {
    const { cloud, rm, register, settle } = await aRunningStack();
    const sentAt = cloud.timeline.now - 1;
    await register();
    const sent = rm.send(type, body);
    sent.copies[0].sentAt = sentAt;
    await settle();
    expect(refusalOf(sent)?.reason).toMatch(/sent before the registration/);
    expect(cloud.deadLetters).toMatchObject([{ attributes: { epoch: '1' } }]);
  });
});
