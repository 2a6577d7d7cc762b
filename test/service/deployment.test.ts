import { describe, expect, it } from 'vitest';
import { aNode, aStack, configOf } from './stack.ts';

function aDeployedStack() {
  const stack = aStack({ environment: { FAIRLEAD_OPEN_REPLY_QUEUE_URL: undefined } });
  const properties = { rmID: 'rm', replyQueueUrl: 'rm-replies.fifo', senderRoleIds: ['AROASENDER'] };
  return {
    ...stack,
    async deploy(config?: string, event = {}) {
      const ResourceProperties = { ...properties, config };
      const result = await stack.invoke('deploy', {
        RequestType: 'Create',
        LogicalResourceId: 'Rm',
        ResourceProperties,
        ...event,
      });
      await stack.settle();
      return result;
    },
    queueNames: async () => (await stack.get('/partition/default/queues')).childNames,
  };
}

const registration = (rmID: string) => JSON.stringify({ type: 'RegisterResourceManagerRequest', body: { rmID } });

describe('a deployment', () => {
  it.each([
    ['another role', 'rm', 'AROAOTHER:AROASENDER', /SenderId/],
    ['a role whose id only begins alike', 'rm', 'AROASENDER2:session', /SenderId/],
    ['a cluster that is not deployed', 'stranger', 'AROASENDER:session', /no cluster stranger/],
    ['a group that is no rmID', 'rm/state', 'AROASENDER:session', /is not an rmID/],
  ])('dead-letters a request from %s, with no reply and no write', async (_who, group, sender, reason) => {
    const { cloud, rm, deploy, settle } = aDeployedStack();
    await deploy();
    cloud.calls.length = 0;
    cloud.post('infra', group, registration(group), sender);
    await settle();
    expect(cloud.deadLetters).toMatchObject([
      { attributes: { reason: expect.stringMatching(reason), untrusted: 'true' } },
    ]);
    expect([rm.messages.infra, cloud.calls.filter((call) => call !== 'get')]).toEqual([[], ['send']]);
  });

  it('sends replies to the queue deployed for the cluster', async () => {
    const { cloud, deploy, register } = aDeployedStack();
    await deploy();
    const queues = new Set<string>();
    cloud.onSend = (url) => queues.add(url);
    await register();
    expect(queues).toEqual(new Set(['rm-replies.fifo', 'wake']));
  });

  it('gives its configuration to a registration with none, and applies a changed one without a wipe', async () => {
    const { rm, deploy, register, addNodes, get, queueNames } = aDeployedStack();
    await deploy(configOf([{ name: 'first' }]));
    expect(rm.messages.infra).toEqual([]);
    await register('');
    await addNodes(aNode('n1'));
    expect(await queueNames()).toEqual(['root.first']);

    await deploy(configOf([{ name: 'first' }, { name: 'second' }]));
    expect(await queueNames()).toEqual(['root.first', 'root.second']);
    expect(await get('/partition/default/nodes')).toHaveLength(1);
    expect(rm.messages.infra.at(-1)).toMatchObject({ epoch: 1, replies: [{ type: 'UpdateConfigurationResponse' }] });
  });

  it("leaves an RM's own configuration alone when deployed again unchanged", async () => {
    const { deploy, register, queueNames } = aDeployedStack();
    await deploy(configOf([{ name: 'deployed' }]));
    await register(configOf([{ name: 'own' }]));
    await deploy(configOf([{ name: 'deployed' }]));
    expect(await queueNames()).toEqual(['root.own']);
  });

  it('fails on an invalid configuration, and changes nothing', async () => {
    const { cloud, deploy } = aDeployedStack();
    await expect(deploy(configOf([{ name: 'a.b' }]))).rejects.toThrow(/configuration of rm is invalid/);
    expect(cloud.table.items()).toEqual([]);
  });

  it('outlives the resource that it replaced, and keeps the state once deleted', async () => {
    const { deploy, register, get } = aDeployedStack();
    const old = await deploy();
    await register();
    const current = await deploy(undefined, { LogicalResourceId: 'Moved' });
    await deploy(undefined, { RequestType: 'Delete', ...old });
    expect(await get('/resource-managers')).toEqual(['rm']);
    await deploy(undefined, { RequestType: 'Delete', ...current });
    expect(await get('/resource-managers')).toEqual([]);
    await deploy();
    expect(await get('/resource-managers')).toEqual(['rm']);
  });

  it('changes the incarnation with a restored table, and with nothing else', async () => {
    const { cloud, rm, deploy, register } = aDeployedStack();
    for (const table of ['table', 'table', 'restored']) {
      cloud.environment.FAIRLEAD_TABLE = table;
      cloud.killAll();
      await deploy();
      await register();
    }
    const [first, second, third] = rm.messages.infra.map(({ incarnation }) => incarnation);
    expect([second === first, third === first]).toEqual([true, false]);
  });
});
