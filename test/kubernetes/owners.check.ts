// What a pod gains by its owner, under the default manifests, when users who may write pods share a namespace.
import { beforeAll, expect, it } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { adminOf } from './support/admin.ts';
import { node, ownedBy, pinnedTo, pod, podTemplate } from './support/objects.ts';
import { soon, useCluster } from './support/suite.ts';

const k8s = useCluster({ controllers: true });
const userInfo = 'yunikorn.apache.org/user.info';
const account = (name: string, namespace: string) => ({
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  metadata: { name, namespace },
});
const as = (user: string) => adminOf(k8s.cluster.plane, user);

/** With a pod, the token is the kind that a kubelet gives that pod. */
async function asAccount(name: string, { namespace = 'default', inPod = '' } = {}) {
  const { plane } = k8s.cluster;
  const bound = inPod ? ['--bound-object-kind=Pod', `--bound-object-name=${inPod}`] : [];
  plane.writeKubeconfig(name, (await plane.kubectl(['create', 'token', name, '-n', namespace, ...bound])).trim());
  return as(name);
}

beforeAll(async () => {
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'users', namespace: 'default' } };
  const users = ['alice', 'mallory', 'system:serviceaccount:default:spark'];
  await k8s.admin.create(
    account('spark', 'default'),
    account('daemon-set-controller', 'kube-system'),
    { ...rbac, kind: 'Role', rules: [{ apiGroups: [''], resources: ['pods', 'pods/status'], verbs: ['*'] }] },
    {
      ...rbac,
      kind: 'RoleBinding',
      roleRef: { kind: 'Role', name: 'users' },
      subjects: users.map((name) => ({ kind: 'User', name })),
    },
  );
  await k8s.cluster.configure(`partitions:
  - name: default
    placementrules: [{name: provided}]
    queues:
      - name: root
        queues: [{name: open, submitacl: "*"}, {name: research, submitacl: alice}]
`);
  await eventually(() => as('mallory').list('/api/v1/namespaces/default/pods'));
});

it('evicts nothing for a pod that a DaemonSet did not make, even one that it has adopted', async () => {
  const open = { queue: 'root.open' };
  const labels = { ...open, app: 'daemon' };
  const marked = { ...labels, 'pod-template-generation': '1' };
  const affinity = pinnedTo('full');
  const mallory = as('mallory');
  await k8s.admin.create(node('full', { cpu: '1' }), pod('filler', { labels: open }));
  await k8s.cluster.bound('filler');
  await mallory.create(pod('adopted', { labels, affinity }));
  // The controller adopts that pod. Should it also make one of its own, the gate holds that back.
  const template = podTemplate({ labels, schedulingGates: [{ name: 'example.com/hold' }] });
  const [daemonSet] = await k8s.admin.create({
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: 'daemon', namespace: 'default' },
    spec: {
      selector: { matchLabels: labels },
      template,
      updateStrategy: { type: 'OnDelete' },
    },
  });
  const ownerReferences = ownedBy(daemonSet);
  await soon(
    () => k8s.admin.pod('adopted'),
    ({ metadata }) => expect(metadata.ownerReferences).toMatchObject(ownerReferences),
  );
  await mallory.create(pod('claimant', { labels: open, affinity, ownerReferences }));
  for (const name of ['adopted', 'claimant']) await k8s.cluster.waiting(name);

  const controller = await asAccount('daemon-set-controller', { namespace: 'kube-system' });
  for (const write of [
    () => mallory.create(pod('false', { labels: marked, affinity, ownerReferences })),
    () => mallory.patchPod('adopted', { metadata: { labels: marked } }),
    () => mallory.patchPod('adopted', { metadata: { labels: marked } }, '/status'),
    // As a controller would for a user who put the label in a Job's template.
    () => controller.create(pod('false', { labels: marked, affinity })),
  ]) {
    await expect(write()).rejects.toThrow(/marks the pods that a DaemonSet has made/);
  }
  await mallory.create(pod('not-ours', { labels: { 'pod-template-generation': '1' }, schedulerName: undefined }));
  await k8s.cluster.settle();
  expect((await k8s.admin.pod('filler')).metadata.deletionTimestamp).toBeUndefined();

  // The control plane's own controllers run as the administrator, whom the policy lets pass anyway.
  const dryRun = '/api/v1/namespaces/default/pods?dryRun=All';
  await controller.call('POST', dryRun, pod('true', { labels: marked, affinity, ownerReferences }));
  await k8s.admin.remove(daemonSet);
});

it("lets a driver's executors into its user's queue, and nobody else's pods", async () => {
  const labels = { 'spark-app-selector': 'spark-1', queue: 'root.research' };
  const named = (user: string) => ({ [userInfo]: JSON.stringify({ user }) });
  const spark = named('system:serviceaccount:default:spark');
  const mallory = as('mallory');
  await k8s.admin.create(node('n', { cpu: '16' }));
  const [driver] = await as('alice').create(
    pod('driver', { labels, annotations: named('alice'), serviceAccountName: 'spark' }),
  );
  const ownerReferences = ownedBy(driver);
  const executor = (name: string, fields = {}) => pod(name, { labels, ownerReferences, ...fields });
  const inDriver = await asAccount('spark', { inPod: 'driver' });
  await inDriver.create(executor('unnamed'), executor('named', { annotations: spark }));
  await (await asAccount('spark')).create(executor('by-plain-token'));
  await k8s.cluster.bound('driver', 'unnamed', 'named', 'by-plain-token');
  await as('alice').patchPod('unnamed', { metadata: { labels: { edited: 'true' } } });

  await mallory.create(
    executor('as-mallory', { annotations: named('mallory') }),
    executor('no-owner', { ownerReferences: undefined, serviceAccountName: 'spark' }),
    executor('no-id', { labels: { queue: 'root.research' } }),
  );
  const inOtherPod = await asAccount('spark', { inPod: 'no-owner' });
  for (const write of [
    () => mallory.create(executor('false')),
    () => mallory.create(executor('false', { nodeName: 'n' })),
    () => mallory.create(executor('false', { ownerReferences: [{ ...ownerReferences[0], controller: false }] })),
    () => mallory.create(executor('false', { labels: {}, annotations: { 'yunikorn.apache.org/app-id': 'spark-1' } })),
    () => mallory.patchPod('as-mallory', { metadata: { annotations: { [userInfo]: null } } }),
    () => mallory.patchPod('as-mallory', { metadata: { annotations: { [userInfo]: '' } } }, '/status'),
    () => mallory.patchPod('no-owner', { metadata: { ownerReferences } }),
    () => mallory.patchPod('no-id', { metadata: { labels } }),
    () => inOtherPod.create(executor('false')),
    () => inOtherPod.create(executor('false', { annotations: spark })),
  ]) {
    await expect(write()).rejects.toThrow(/only that pod may write it/);
  }
  await k8s.cluster.waiting('as-mallory', /user mallory may not submit/);
  for (const name of ['no-owner', 'no-id']) await k8s.cluster.waiting(name, /user nobody may not submit/);
  const { user, queueName, allocations } = await k8s.cluster.rest('/application/spark-1');
  expect([user, queueName, allocations.length]).toEqual(['alice', 'root.research', 4]);
});
