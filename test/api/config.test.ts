import { expect, it } from 'vitest';
import { aCluster, configOf, names } from './cluster.ts';

const post = (body) => ({ method: 'POST', body });

it('gives the configuration as it was written, or as JSON', async () => {
  const config = configOf([{ name: 'work', resources: { max: { vcore: '1500m' } } }]);
  const cluster = aCluster(config, { extraConfig: { 'log.level': 'INFO' } });
  expect(await cluster.text('/config')).toBe(config);
  expect(await cluster.get('/config', { headers: { accept: 'application/json' } })).toMatchObject({
    Partitions: [{ Queues: [{ SubmitACL: '*', Queues: [{ Name: 'work', Resources: { Max: { vcore: '1500m' } } }] }] }],
    Extra: { 'log.level': 'INFO' },
  });
});

it('validates a configuration, with status 200 either way', async () => {
  const { get } = aCluster();
  expect(await get('/validate-conf', post(configOf([])))).toEqual({ allowed: true });
  expect(await get('/validate-conf', post(configOf([{ name: 'a b' }])))).toEqual({
    allowed: false,
    reason: expect.stringContaining('a b'),
  });
});

it('previews what would change and who would be over quota, and changes nothing', async () => {
  const cluster = aCluster(configOf([{ name: 'work', resources: { max: { vcore: 4 } } }, { name: 'old' }]));
  cluster.nodes(['n']);
  for (const id of ['one', 'two']) {
    cluster.application(id);
    cluster.asks(id, names(id, 2));
  }
  const dump = async () => (await cluster.api.request('/debug/fullstatedump')).text();
  const before = await dump();
  const limits = [{ users: ['ana'], maxresources: { vcore: 2 } }];
  const next = configOf([
    { name: 'work', resources: { max: { vcore: 3 } }, maxapplications: 1, limits },
    { name: 'new' },
  ]);
  const { changes, overQuota } = await cluster.get('/config/preview', post(next));
  const work = { partition: 'default', queue: 'root.work' };
  expect(changes).toEqual([
    { ...work, change: 'changed', setting: 'max', from: 'vcore=4', to: 'vcore=3' },
    { ...work, change: 'changed', setting: 'maxapplications', to: '1' },
    { ...work, change: 'changed', setting: 'limit of user ana', to: 'vcore=2' },
    { partition: 'default', queue: 'root.new', change: 'added' },
    { partition: 'default', queue: 'root.old', change: 'removed' },
  ]);
  expect(overQuota).toEqual([
    { ...work, resource: 'vcore', used: 4000, max: 3000 },
    { ...work, used: 2, max: 1 },
    { ...work, user: 'ana', resource: 'vcore', used: 4000, max: 2000 },
  ]);
  const { warnings } = await cluster.get('/config/preview', post(configOf([], { name: 'other' })));
  expect(warnings.join()).toContain('partition default is removed, and with it nodes (1) and applications (2)');
  expect(await dump()).toBe(before);
});
