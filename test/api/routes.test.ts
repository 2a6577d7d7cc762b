import { expect, it } from 'vitest';
import { formatDuration } from '../../lib/api/fields.ts';
import { aCluster, configOf, names } from './cluster.ts';

it('takes the only cluster apart from jobs, and asks which when there are several', async () => {
  const { api, send, get } = aCluster();
  send('RegisterResourceManagerRequest', { rmID: 'jobs' });
  expect(await get('/partitions')).toMatchObject([{ clusterId: 'rm' }]);
  send('RegisterResourceManagerRequest', { rmID: 'other' });
  expect(await get('/resource-managers')).toEqual(['jobs', 'other', 'rm']);
  expect(await get('/partitions')).toMatchObject({ status_code: 400, message: expect.stringContaining('/rm/<rmID>') });
  expect(await (await api.request('/rm/jobs/ws/v1/partitions')).json()).toMatchObject([{ clusterId: 'jobs' }]);
  expect((await api.request('/rm/none/ws/v1/partitions')).status).toBe(404);
  expect((await api.request('/rm/rm/ws/v1/fullstatedump')).headers.get('location')).toBe('/rm/rm/debug/fullstatedump');
});

it.each([
  ['/partition/defualt/queues', 404, 'did you mean default?'],
  ['P/queue/work', 404, 'did you mean root.work?'],
  ['P/queue/root..work', 400, 'not a queue path'],
  ['P/node/constructor', 404, 'no node "constructor"'],
  ['P/application/__proto__/explain', 404, 'no live application'],
  ['P/application/lost/explain', 404, 'it was rejected'],
  ['P/queue/root.work/applications/completed', 400, 'must be active'],
  ['P/applications/active?status=asleep', 400, 'status must be one of'],
  ['P/applications/active?queue=root.none', 404, 'no queue'],
  ['P/nodes?limit=0', 400, 'limit must be'],
  ['P/usage/user/no%20body', 400, 'not a user name'],
  ['/events/batch?start=-1', 400, 'start must be'],
  ['/events/stream', 501, 'EventBridge'],
  ['/requests/unknown', 404, 'not been applied'],
  ['/nothing', 404, 'no route'],
])('answers %s with %i', async (path, status, cause) => {
  const cluster = aCluster();
  cluster.application('lost', 'root.none');
  const response = await cluster.request(path);
  expect([response.status, await response.json()]).toMatchObject([
    status,
    { status_code: status, message: expect.stringContaining(cause) },
  ]);
});

it('prints quantities above 2^53, and times, exactly', async () => {
  const cluster = aCluster(configOf([{ name: 'work', resources: { max: { bytes: '9007199254740995' } } }]));
  cluster.nodes(['a', 'b', 'c'], { bytes: Number.MAX_SAFE_INTEGER });
  cluster.simulation.wait(0.123);
  cluster.application('app');
  cluster.asks('app', ['x'], { bytes: 2 });
  const queues = await cluster.text('P/queues');
  expect(queues).toContain('"maxResource":{"bytes":27021597764222973}');
  expect(queues).toContain('"headroom":{"bytes":9007199254740993}');
  expect(await cluster.text('/metrics')).toContain(
    '{queue="root.work",resource="bytes",state="max"} 9007199254740995\n',
  );
  expect(await cluster.text('P/application/app')).toContain('"submissionTime":1893456000123000000');
});

it('finds names that need escaping, and keeps them within their metric labels', async () => {
  const cluster = aCluster();
  const id = 'a/b %2F?#"';
  cluster.nodes([id], { 'x"} 1\n\\': 3 });
  expect(await cluster.get(`P/node/${encodeURIComponent(id)}`)).toMatchObject({ nodeID: id });
  const metrics = await cluster.text('/metrics');
  expect(metrics).toContain('yunikorn_queue_resource{queue="root",resource="x\\"} 1\\n\\\\",state="max"} 3\n');
  expect(metrics).toContain('yunikorn_scheduler_node{state="active"} 1\n');
  for (const line of metrics.trimEnd().split('\n'))
    expect(line).toMatch(/^(# .*|\w+\{(\w+="(\\.|[^"\\])*",?)+\} [\d.]+)$/);
});

it('lists every run of an application id that was used twice', async () => {
  const cluster = aCluster();
  cluster.nodes(['n']);
  for (const _ of [1, 2]) {
    cluster.application('nightly');
    cluster.asks('nightly', ['x']);
    cluster.release('nightly');
    cluster.simulation.wait(60);
  }
  expect(await cluster.get('P/applications/completed?limit=1')).toHaveLength(2);
  expect((await cluster.get('/partitions'))[0].applications).toEqual({ Completed: 2, total: 2 });
  expect((await cluster.get('P/application/nightly')).message).toContain('ended as Completed');
});

it("serves events by id, with YuniKorn's numbers or with names", async () => {
  const cluster = aCluster();
  cluster.nodes(['n']);
  const { LowestID, HighestID, EventRecords } = await cluster.get('/events/batch');
  expect(EventRecords).toHaveLength(HighestID - LowestID + 1);
  const index = EventRecords.findIndex(({ eventChangeDetail }) => eventChangeDetail === 403);
  expect(EventRecords[index]).toMatchObject({
    type: 4,
    eventChangeType: 1,
    resource: { resources: { vcore: { value: 4000 } } },
  });
  const named = await cluster.get(`/events/batch?names&count=1&start=${LowestID + index}`);
  expect(named.EventRecords).toMatchObject([{ type: 'QUEUE', eventChangeDetail: 'QUEUE_MAX' }]);
  expect((await cluster.get(`/events/batch?start=${HighestID + 1}`)).EventRecords).toBeNull();
  const untracked = aCluster(undefined, { extraConfig: { 'event.trackingEnabled': 'false' } });
  expect((await untracked.request('/events/batch')).status).toBe(500);
});

it('gives a count for every minute, up to a day of them', async () => {
  const cluster = aCluster();
  cluster.nodes(['n']);
  cluster.application('app');
  cluster.asks('app', ['x', 'y']);
  cluster.simulation.wait(120);
  cluster.asks('app', ['z']);
  expect((await cluster.get('/history/containers')).map((point) => point.totalContainers)).toEqual(['2', '2', '3']);
  cluster.simulation.wait(3 * 86_400);
  expect((await cluster.get('/history/apps')).map((point) => point.totalApplications)).toEqual(Array(1440).fill('1'));
});

it('is unhealthy while a node holds more than it has', async () => {
  const cluster = aCluster();
  cluster.nodes(['n']);
  cluster.application('app');
  cluster.asks('app', names('k', 3));
  expect(await cluster.get('/scheduler/healthcheck?audit')).toMatchObject({
    Healthy: true,
    HealthChecks: { length: 4 },
  });
  cluster.send('NodeRequest', { nodes: [{ nodeID: 'n', action: 'UPDATE', schedulableResource: { vcore: 1 } }] });
  const { Healthy, HealthChecks } = await cluster.get('/scheduler/healthcheck');
  expect([Healthy, HealthChecks[1].DiagnosisMessage]).toEqual([false, 'node "n" holds more than its capacity']);
  const dump = await (await cluster.api.request('/debug/fullstatedump')).json();
  expect(dump.queues[0]).toEqual(await (await cluster.api.request('/ws/v1/partition/default/queues')).json());
  expect(dump.nodes[0].nodesInfo[0]).toMatchObject({ available: { vcore: -2000 }, utilized: { vcore: 300 } });
});

it("shows a user's own limit before anything runs", async () => {
  const cluster = aCluster(configOf([{ name: 'work', limits: [{ users: ['ana'], maxapplications: 2 }] }]));
  expect(await cluster.get('P/usage/users')).toEqual([
    { userName: 'ana', queues: { queuePath: 'root', children: [{ queuePath: 'root.work', maxApplications: 2 }] } },
  ]);
});

it('writes durations as Go does', () => {
  expect([0, 250, 1500, 90_000, 3_600_000].map(formatDuration)).toEqual(['0s', '250ms', '1.5s', '1m30s', '1h0m0s']);
});
