// Promise 3 of docs/kubernetes.md: a crash changes nothing.
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, it } from 'vitest';
import { Random } from '../faults/random.ts';
import { eventually } from '../support/eventually.ts';
import { hostname, near, node, pod, pods } from './support/objects.ts';
import { soon, useCluster } from './support/suite.ts';

// So that a new process need not wait long for the lease of the one that was killed.
const quickLease = ['--lease-seconds', '3'];
const k8s = useCluster({ adapterArgs: quickLease });

const killAdapter = () => k8s.adapter.stop('SIGKILL');
async function startAdapter(...args: string[]) {
  k8s.adapter = await k8s.cluster.startAdapter(...args);
}

beforeAll(() =>
  k8s.cluster.configure(`partitions:
  - name: default
    placementrules: [{name: provided}]
    queues:
      - name: root
        submitacl: "*"
        queues: [{name: default}, {name: small, resources: {max: {vcore: 2}}}]
`),
);

it('counts pods that ran before it started, and catches up with what happened while it was down', async () => {
  const small = { labels: { queue: 'root.small' } };
  await k8s.admin.create(
    node('a'),
    node('gone'),
    pod('leaves', { nodeSelector: { [hostname]: 'a' } }),
    pod('huge', { cpu: '9' }),
  );
  await k8s.cluster.bound('leaves');
  await killAdapter();
  await k8s.admin.finishDeletion('leaves');
  await k8s.admin.remove(node('gone'));
  await k8s.admin.create(
    pod('waits', small),
    ...pods('ran', 2, { ...small, nodeName: 'a' }),
    pod('lost-queue', { nodeName: 'a', labels: { queue: 'root.no..such' } }),
  );
  await startAdapter(...quickLease);
  await soon(k8s.cluster.booked, (booked) => expect(booked).toEqual(['lost-queue on a', 'ran-0 on a', 'ran-1 on a']));
  expect((await k8s.cluster.rest('/nodes')).map(({ nodeID }) => nodeID)).toEqual(['a']);
  await k8s.cluster.waiting('waits', /the max of queue root.small/);
  // The scheduler signals an ask only once, and may have told the process that was killed.
  await k8s.cluster.waiting('huge', /^Unschedulable/);
});

it('frees the room of a binding that fails, and tries it again', async () => {
  const admission = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'no-binding' } };
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods/binding'] }];
  const validations = [{ expression: "request.name != 'refused'", message: 'not today' }];
  const binding = {
    ...admission,
    kind: 'ValidatingAdmissionPolicyBinding',
    spec: { policyName: 'no-binding', validationActions: ['Deny'] },
  };
  await k8s.admin.create(
    { ...admission, kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints: { resourceRules }, validations } },
    binding,
    pod('refused'),
  );
  const dryRun = () =>
    k8s.admin.call('POST', '/api/v1/namespaces/default/pods/refused/binding?dryRun=All', {
      metadata: { name: 'refused' },
      target: { name: 'n' },
    });
  await eventually(() => expect(dryRun()).rejects.toThrow('not today'));

  await k8s.admin.create(node('n', { cpu: '1' }));
  await k8s.cluster.waiting('refused', /could not be bound to node n.*not today/);
  await k8s.admin.create(pod('other'));
  await k8s.cluster.bound('other');
  await k8s.admin.remove(binding);
  await k8s.admin.finishDeletion('other');
  await k8s.cluster.bound('refused');
});

it('leaves no pod unbound, no node overfilled and no room leaked after 20 kills under churn', async () => {
  const seed = Number(process.env.PROPERTY_SEED ?? 1);
  const random = new Random(seed);
  const nodes = ['a', 'b', 'c', 'd'];
  await k8s.admin.create(...nodes.map((name) => node(name, { cpu: '6' })));
  const cpuOf = ({ spec }) => Number(spec.containers[0].resources.requests.cpu);
  const firstNodes = new Map<string, string>();
  const isLive = ({ status }) => status.phase !== 'Succeeded';

  async function inspect() {
    const live = (await k8s.admin.pods()).filter(isLive);
    const free = Object.fromEntries(nodes.map((name) => [name, 6]));
    for (const each of live.filter(({ spec }) => spec.nodeName)) {
      free[each.spec.nodeName] -= cpuOf(each);
      firstNodes.set(each.metadata.uid, each.spec.nodeName);
    }
    expect(Math.min(...Object.values(free))).toBeGreaterThanOrEqual(0);
    expect(live.filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([]);
    const loners = live.filter(({ spec }) => spec.nodeName && spec.affinity).map(({ spec }) => spec.nodeName);
    expect(loners).toEqual([...new Set(loners)]);
    return live;
  }

  let isChurning = true;
  const churn = (async () => {
    for (let serial = 0; isChurning; await sleep(100)) {
      const live = await inspect();
      const loner = {
        cpu: '1',
        labels: { kind: 'loner' },
        affinity: { podAntiAffinity: near(hostname, { kind: 'loner' }) },
      };
      const plain = { cpu: random.pick(['1', '2']), labels: { applicationId: `app-${random.between(0, 4)}` } };
      if (live.length < 24) await k8s.admin.create(pod(`p-${serial++}`, random.chance(0.2) ? loner : plain));
      if (live.length < 18) continue;
      const { metadata, spec } = random.pick(live);
      if (spec.nodeName && random.chance(0.5))
        await k8s.admin.setPhase(metadata.name, 'Succeeded').then(() => k8s.admin.finishDeletion(metadata.name));
      else await k8s.admin.finishDeletion(metadata.name);
    }
  })();

  try {
    for (let kill = 0; kill < 20; kill++) {
      // Most kills wait until work is flowing again. Some land in the middle of the recovery from the one before.
      const boundBefore = firstNodes.size;
      if (kill % 3 === 0)
        await Promise.race([
          churn,
          eventually(() => expect(firstNodes.size).toBeGreaterThan(boundBefore + 2), { timeoutMs: 150_000 }),
        ]);
      await sleep(random.between(0, 2500));
      if (kill % 2 === 0) {
        await killAdapter();
        k8s.adapter = k8s.cluster.spawnAdapter(...quickLease);
      } else {
        await k8s.cluster.restartDev();
      }
    }
  } finally {
    isChurning = false;
    await churn;
  }

  // With a node for each pod that waits, every one of them can run.
  const waiting = (await inspect()).filter(({ spec }) => !spec.nodeName);
  await k8s.admin.create(...waiting.map((_, index) => node(`extra-${index}`, { cpu: '2' })));
  await k8s.cluster.bound(...waiting.map(k8s.admin.nameOf));
  const expected = (await k8s.admin.pods()).map(({ metadata, spec }) => `${metadata.name} on ${spec.nodeName}`).sort();
  await soon(k8s.cluster.booked, (booked) => expect(booked).toEqual(expected));
  expect((await k8s.cluster.rest('/queues')).pendingResource ?? {}).toEqual({});
  expect((await k8s.cluster.dev.get('/rm/kubernetes/ws/v1/scheduler/healthcheck?audit')).Healthy).toBe(true);
  console.log(`seed ${seed}: ${firstNodes.size} pods were bound between the kills`);
});

it('outlasts an outage of the API server, and a scheduler that has lost everything', async () => {
  await k8s.admin.create(node('n'), pod('before'));
  await k8s.cluster.bound('before');
  await k8s.cluster.plane.kill('kube-apiserver');
  await soon(
    () => k8s.adapter.get('/readyz'),
    ({ status }) => expect(status).toBe(503),
  );
  await k8s.cluster.plane.startApiServer();
  await k8s.admin.create(pod('after'));
  await k8s.cluster.bound('after');
  // An API server that has just started refuses everyone but administrators until it has loaded its roles.
  k8s.excuseRefusals();

  await k8s.cluster.wipe();
  await k8s.admin.create(pod('last'));
  await soon(k8s.cluster.booked, (booked) => expect(booked).toEqual(['after on n', 'before on n', 'last on n']));
  await k8s.cluster.rest('/queue/root.small');
});

it('lets one of two replicas act, and the other take over when its lease runs out', async () => {
  await k8s.adapter.stop();
  await startAdapter();
  const standby = k8s.cluster.spawnAdapter();
  await standby.waitFor(/ready to take over/);
  await k8s.admin.create(node('n'), pod('first'));
  await k8s.cluster.bound('first');
  expect(await standby.metrics()).toMatchObject({ leader: 0, synchronized: 0 });
  expect(Object.keys(await standby.metrics()).join()).not.toMatch(/bind|resyncs/);
  const { spec } = await k8s.admin.call(
    'GET',
    '/apis/coordination.k8s.io/v1/namespaces/fairlead/leases/fairlead-kubernetes-leader',
  );
  expect(spec.leaseDurationSeconds).toBe(15);

  await killAdapter();
  const killedAt = performance.now();
  await k8s.admin.create(pod('second'));
  await k8s.cluster.bound('second');
  console.log(
    `the standby bound a pod ${((performance.now() - killedAt) / 1000).toFixed(1)} s after the leader was killed`,
  );
  k8s.adapter = standby;
});
