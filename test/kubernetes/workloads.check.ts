// Workloads written as YuniKorn's user guide writes them, and those that Kubernetes' controllers make.
import { beforeAll, expect, it } from 'vitest';
import { packagePath } from '../../lib/package-root.ts';
import { eventually } from '../support/eventually.ts';
import { namespace, node, ownedBy, pod, pods, podTemplate } from './support/objects.ts';
import { soon, useCluster } from './support/suite.ts';

const k8s = useCluster({ controllers: true });
const yunikorn = (fields) =>
  Object.fromEntries(Object.entries(fields).map(([key, value]) => [`yunikorn.apache.org/${key}`, value]));
const example = (verb: string, file: string) =>
  k8s.cluster.plane.kubectl([verb, '-f', packagePath(`examples/kubernetes/${file}`)]);
const countBound = async () => Object.values(await k8s.admin.placements()).filter(Boolean).length;
const namesOf = async (test = (_) => true) => (await k8s.admin.pods()).filter(test).map(k8s.admin.nameOf);
const applications = async () =>
  (await k8s.cluster.rest('/applications/active'))
    .filter(({ allocations }) => allocations?.length > 0)
    .map(({ applicationID, queueName }) => `${applicationID} in ${queueName}`);
const taskGroups = (...groups) =>
  JSON.stringify(groups.map(([name, minMember, cpu]) => ({ name, minMember, minResource: { cpu } })));

beforeAll(async () => {
  await example('apply', 'configmap.yaml');
  await eventually(() => k8s.cluster.rest('/queue/root.sandbox'));
});

it('puts pods in the application and queue that their labels and annotations name', async () => {
  await k8s.admin.create(
    node('n', { cpu: '16' }),
    namespace('other'),
    pod('old-style', { labels: { applicationId: 'one', queue: 'root.sandbox' } }),
    pod('new-style', { labels: yunikorn({ 'app-id': 'two', queue: 'root.production' }), schedulerName: 'fairlead' }),
    pod('annotated', { annotations: yunikorn({ 'app-id': 'one', queue: 'root.sandbox' }) }),
    pod('plain'),
    pod('same-id', { namespace: 'other', labels: { applicationId: 'one' } }),
    pod('not-ours', { schedulerName: 'default-scheduler' }),
  );
  await k8s.cluster.bound('old-style', 'new-style', 'annotated', 'plain', 'other/same-id');
  expect(await applications()).toEqual([
    'one in root.sandbox',
    'one.other in root.other',
    'two in root.production',
    'yunikorn-default-autogen in root.default',
  ]);
  await soon(
    () => k8s.admin.events('plain'),
    (events) => expect(events).toContain('Scheduled: Successfully assigned default/plain to n'),
  );
  expect((await k8s.admin.placements())['not-ours']).toBeNull();
});

it("holds a Deployment to its namespace's quota, and follows an edit of that", async () => {
  await k8s.admin.create(node('n'));
  await example('apply', 'namespace-quota.yaml');
  await soon(namesOf, (names) => expect(names).toHaveLength(3));
  await soon(countBound, (count) => expect(count).toBe(2));
  const [held] = await namesOf(({ spec }) => !spec.nodeName);
  await k8s.cluster.waiting(held, /^SchedulingSkipped: the max of queue root.development is 1 vcore short/);

  const annotations = yunikorn({ 'namespace.quota': '{"cpu": "3"}' });
  await k8s.admin.call('PATCH', '/api/v1/namespaces/development', { metadata: { annotations } });
  await k8s.cluster.bound(held);
  await k8s.admin.call('DELETE', '/apis/apps/v1/namespaces/development/deployments/web');
});

it('starts a Job with task groups only when all of it fits, with no pause pods', async () => {
  await k8s.admin.create(node('small', { cpu: '2' }));
  await example('apply', 'gang-job.yaml');
  await soon(namesOf, (names) => expect(names).toHaveLength(3));
  const names = await namesOf();
  await k8s.cluster.waiting(names[0], /^Unschedulable: its gang waits for room for a placeholder/);
  expect(await k8s.cluster.booked()).toEqual(['tg-workers-0', 'tg-workers-1']);
  expect(await countBound()).toBe(0);

  await k8s.admin.create(node('more', { cpu: '1' }));
  expect((await k8s.cluster.bound(...names)).sort()).toEqual(['more', 'small', 'small']);
  for (const name of names) await k8s.admin.setPhase(name, 'Succeeded');
  await soon(k8s.cluster.booked, (booked) => expect(booked).toEqual([]));
  await example('delete', 'gang-job.yaml');
});

it('fails the pods of a Hard gang that times out, lets those of a Soft one go on, and frees a deleted one', async () => {
  const gang = (id: string, parameters: string) => ({
    labels: { applicationId: id },
    nodeSelector: { 'kubernetes.io/hostname': id },
    annotations: yunikorn({
      'task-group-name': 'g',
      'task-groups': JSON.stringify([
        { name: 'g', minMember: 3, minResource: { cpu: 1 }, nodeSelector: { 'kubernetes.io/hostname': id } },
      ]),
      schedulingPolicyParameters: parameters,
    }),
  });
  await k8s.admin.create(
    ...['hard', 'soft', 'deleted'].map((name) => node(name, { cpu: '2' })),
    pod('hard', gang('hard', 'placeholderTimeoutInSeconds=2 gangSchedulingStyle=Hard')),
    pod('soft', gang('soft', 'placeholderTimeoutInSeconds=2')),
    pod('deleted', gang('deleted', '')),
  );
  await k8s.cluster.bound('soft');
  await soon(
    () => k8s.admin.pod('hard'),
    ({ status }) => expect(status).toMatchObject({ phase: 'Failed', reason: 'ResourceReservationTimeout' }),
  );
  await soon(k8s.cluster.booked, (booked) => expect(booked).toEqual(['soft on soft', 'tg-g-0', 'tg-g-1']));
  await k8s.admin.finishDeletion('deleted');
  await soon(k8s.cluster.booked, (booked) => expect(booked).toEqual(['soft on soft']));
});

it("keeps room for a Spark driver's executors, which join the driver's application and user", async () => {
  const labels = { 'spark-app-selector': 'spark-1' };
  const annotations = yunikorn({
    'task-group-name': 'spark-driver',
    'task-groups': taskGroups(['spark-driver', 1, '1'], ['spark-executor', 2, '1']),
    'user.info': '{"user":"alice","groups":["research"]}',
  });
  const [, driver] = await k8s.admin.create(
    node('n', { cpu: '3' }),
    pod('driver', { labels: { ...labels, queue: 'root.sandbox' }, annotations }),
  );
  await k8s.cluster.bound('driver');
  await k8s.admin.create(pod('stranger'));
  await k8s.cluster.waiting('stranger');

  const ownerReferences = ownedBy(driver);
  await k8s.admin.create(
    ...pods('executor', 2, { labels, ownerReferences, annotations: yunikorn({ 'task-group-name': 'spark-executor' }) }),
  );
  await k8s.cluster.bound('executor-0', 'executor-1');
  const { user, queueName, allocations } = await k8s.cluster.rest('/application/spark-1');
  expect({ user, queueName }).toEqual({ user: 'alice', queueName: 'root.sandbox' });
  expect(allocations.filter(({ originator }) => originator).map(({ allocationKey }) => allocationKey)).toEqual([
    driver.metadata.uid,
  ]);
  expect((await k8s.admin.placements()).stranger).toBeNull();
});

it('serves higher priorities first, and preempts for a guaranteed queue as PriorityClasses allow', async () => {
  const priorityClass = (name: string, value: number, fields = {}) => ({
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    value,
    ...fields,
    metadata: { name, ...fields.metadata },
  });
  await k8s.admin.create(
    priorityClass('high', 1000),
    priorityClass('polite', 1000, { preemptionPolicy: 'Never' }),
    priorityClass('precious', 0, { metadata: { annotations: yunikorn({ 'allow-preemption': 'false' }) } }),
  );
  const sandbox = { labels: { queue: 'root.sandbox' } };
  await eventually(() => k8s.admin.create(pod('precious', { ...sandbox, priorityClassName: 'precious' })));
  await k8s.admin.create(pod('ordinary', sandbox), pod('high', { ...sandbox, priorityClassName: 'high' }));
  await k8s.cluster.waiting('high');
  await k8s.admin.create(node('first', { cpu: '1' }));
  expect(await k8s.cluster.bound('high')).toEqual(['first']);
  await k8s.admin.finishDeletion('high');
  await k8s.admin.create(node('second', { cpu: '1' }));
  await k8s.cluster.bound('precious', 'ordinary');

  const production = { labels: { queue: 'root.production' } };
  const deleting = () => namesOf(({ metadata }) => metadata.deletionTimestamp);
  await k8s.admin.create(pod('polite', { ...production, priorityClassName: 'polite' }));
  await k8s.cluster.waiting('polite');
  await k8s.cluster.settle();
  expect(await deleting()).toEqual([]);
  await k8s.admin.finishDeletion('polite');
  await k8s.admin.create(pod('urgent', { ...production, priorityClassName: 'high' }));
  await soon(deleting, (names) => expect(names).toEqual(['ordinary']));
  await k8s.admin.finishDeletion('ordinary');
  await k8s.cluster.bound('urgent');
});

it("runs a DaemonSet's pods on cordoned and full nodes", async () => {
  await k8s.admin.create(node('full', { cpu: '1' }), node('cordoned', { unschedulable: true }), pod('filler'));
  expect(await k8s.cluster.bound('filler')).toEqual(['full']);
  const labels = { app: 'daemon' };
  const spec = { selector: { matchLabels: labels }, template: podTemplate({ labels }) };
  const daemonSet = {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: 'daemon', namespace: 'default' },
    spec,
  };
  await k8s.admin.create(daemonSet);
  await soon(
    () => k8s.admin.pod('filler'),
    ({ metadata }) => expect(metadata.deletionTimestamp).toBeDefined(),
  );
  await k8s.admin.finishDeletion('filler');
  await soon(k8s.admin.placements, (placements) =>
    expect(Object.values(placements).sort()).toEqual(['cordoned', 'full']),
  );
  await k8s.admin.remove(daemonSet);
});

it.each([
  ['scheduling.x-k8s.io', 'v1alpha1', { labels: { 'scheduling.x-k8s.io/pod-group': 'mpi' } }],
  ['scheduling.volcano.sh', 'v1beta1', { annotations: { 'scheduling.k8s.io/group-name': 'mpi' } }],
])('starts a PodGroup of %s whole, and lets the rest of its Job follow', async (group, version, metadata) => {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const spec = { completions: 4, parallelism: 4, template: podTemplate({ ...metadata, restartPolicy: 'Never' }) };
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'mpi', namespace: 'default' }, spec };
  const podGroup = {
    apiVersion: `${group}/${version}`,
    kind: 'PodGroup',
    metadata: { name: 'mpi', namespace: 'default' },
    spec: { minMember: 3 },
  };
  await k8s.admin.create(node('a', { cpu: '2' }), job);
  await soon(namesOf, (names) => expect(names).toHaveLength(4));
  const names = await namesOf();
  await k8s.cluster.waiting(names[0], /its PodGroup "mpi" does not exist/);
  await k8s.admin.create({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `podgroups.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved, for a test' } },
    spec: {
      group,
      scope: 'Namespaced',
      names: { plural: 'podgroups', kind: 'PodGroup' },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  });
  await eventually(() => k8s.admin.create(podGroup));
  for (const name of names) await k8s.cluster.waiting(name, /it needs 3 vcore|waits for the first 3 pods/);
  expect(await countBound()).toBe(0);

  await k8s.admin.create(node('b', { cpu: '1' }));
  await soon(countBound, (count) => expect(count).toBe(3));
  for (const name of await namesOf(({ spec }) => spec.nodeName)) await k8s.admin.setPhase(name, 'Succeeded');
  await k8s.cluster.bound(...names);
  await k8s.admin.remove(job);
  await k8s.admin.remove(podGroup);
});

it('waits for scheduling gates, passes fairlead/ annotations on, and counts a resize', async () => {
  await k8s.admin.create(
    node('a'),
    node('b', { labels: { disk: 'ssd' } }),
    pod('gated', { schedulingGates: [{ name: 'example.com/hold' }], annotations: { 'fairlead/selector': 'disk=ssd' } }),
    pod('free'),
  );
  await k8s.cluster.bound('free');
  await k8s.cluster.waiting('gated', /^SchedulingGated/);
  await k8s.admin.patchPod('gated', { spec: { schedulingGates: null } });
  expect(await k8s.cluster.bound('gated')).toEqual(['b']);
  await k8s.admin.patchPod(
    'gated',
    { spec: { containers: [{ name: 'main', resources: { requests: { cpu: '2500m' } } }] } },
    '/resize',
  );
  await soon(
    () => k8s.cluster.rest('/queue/root.default'),
    (queue) => expect(queue.allocatedResource).toEqual({ vcore: 3500, pods: 2 }),
  );
});
