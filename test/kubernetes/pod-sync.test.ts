// Orders of events that are too narrow to bring about against a real cluster. Nothing here calls either side.
import PQueue from 'p-queue';
import { describe, expect, it, vi } from 'vitest';
import { Admission } from '../../lib/kubernetes/loop/admission.ts';
import { Applications } from '../../lib/kubernetes/loop/applications.ts';
import { Binder } from '../../lib/kubernetes/loop/binder.ts';
import { Ledger } from '../../lib/kubernetes/loop/ledger.ts';
import { Outbox } from '../../lib/kubernetes/loop/outbox.ts';
import { PodSync } from '../../lib/kubernetes/loop/pod-sync.ts';
import { Refusals } from '../../lib/kubernetes/loop/refusals.ts';
import { Retries } from '../../lib/kubernetes/loop/retries.ts';
import { readPod } from '../../lib/kubernetes/translate/pod.ts';
import { ClusterView } from '../../lib/kubernetes/view/cluster-view.ts';
import { pinnedTo, pod } from './support/objects.ts';

function setUp() {
  const [view, ledger, changed, spared] = [new ClusterView(), new Ledger(), new Set<string>(), new Set<string>()];
  const ignore = () => {};
  const reconsider = (uid: string) => changed.add(uid);
  const context = {
    ...{ view, reconsider, writes: new PQueue(), signal: new AbortController().signal },
    ...{ telemetry: { count: ignore, warn: ignore }, mayAct: async () => true, background: ignore },
  };
  const [notices, retries] = [{ held: vi.fn(), forget: ignore }, new Retries(context)];
  const applications = new Applications();
  const sync = new PodSync(context, {
    ...{ ledger, notices, retries },
    admission: new Admission(context, { ledger, applications, refusals: new Refusals(context) }),
    binder: new Binder(context, { ledger, notices, retries }),
    nodes: { isKnown: () => true },
    evictor: { spares: (state) => spared.has(state.pod.uid), follow: ignore },
    explainer: { expect: ignore },
  });
  view.putObject('namespaces', 'default', { labels: {}, annotations: {} });
  view.putObject('podGroups', 'default/g', { minMember: 3 });
  view.listener = { podChanged: reconsider };

  const put = (uid: string, fields = {}) => {
    const raw = pod(uid, fields);
    view.putPod(uid, readPod({ ...raw, metadata: { ...raw.metadata, uid } }, ['yunikorn']));
  };
  /** Returns the function that answers the pass's requests. */
  const pass = () => {
    view.refresh();
    const [outbox, uids] = [new Outbox(), [...changed]];
    changed.clear();
    for (const uid of uids) sync.reconcile(uid, outbox);
    return () => {
      for (const callback of outbox.whenSettled) callback();
    };
  };
  const settle = () => {
    for (let round = 0; round < 10; round++) pass()();
    expect([...changed]).toEqual([]);
  };
  const gangTagsOf = (uid: string) => Object.keys(ledger.bookings.get(uid).tags).filter((tag) => tag.includes('gang'));
  return { view, ledger, applications, spared, notices, retries, put, pass, settle, gangTagsOf };
}

const member = { labels: { 'scheduling.x-k8s.io/pod-group': 'g' } };

it('frees the room of a pod that goes while it is being booked anew', () => {
  const { view, ledger, spared, put, pass, settle } = setUp();
  put('p', { nodeName: 'n' });
  settle();
  spared.add('p');
  put('p', { nodeName: 'n' });
  const answer = pass();
  expect(ledger.bookings.get('p').key).toBe('p-spared');
  view.putPod('p', undefined);
  pass();
  answer();
  settle();
  expect(ledger.bookings.size).toBe(0);
});

it('tries a failed binding again though its pause was over before the next pass', async () => {
  const { view, ledger, notices, retries, put, pass, settle } = setUp();
  const failures = (count: number) => vi.waitFor(() => expect(notices.held).toHaveBeenCalledTimes(count), 20_000);
  put('p');
  settle();
  ledger.bookings.get('p').nodeID = 'gone';
  put('p');
  pass();
  await failures(1);
  await vi.waitFor(() => expect(retries.isPaused(view.pods.get('p'))).toBe(false), 20_000);
  pass();
  await failures(2);
});

it("applies a gang's options to the members of a PodGroup, and not to those that follow", () => {
  const { put, settle, gangTagsOf } = setUp();
  const fields = { ...member, annotations: { 'fairlead/gang-same': 'si/zone', 'fairlead/gang-near': 'rack' } };
  put('a', { ...fields, nodeName: 'n' });
  for (const uid of ['b', 'c', 'd']) put(uid, fields);
  settle();
  expect(['a', 'b', 'c', 'd'].map((uid) => gangTagsOf(uid).length)).toEqual([4, 4, 4, 0]);
});

it('does not keep a pod waiting for members of its PodGroup that run outside the gang', () => {
  const { view, put, settle, gangTagsOf } = setUp();
  for (const uid of ['a', 'b', 'c', 'd', 'e']) put(uid, { ...member, nodeName: 'n' });
  settle();
  for (const uid of ['a', 'b', 'c']) view.putPod(uid, undefined);
  put('new', member);
  settle();
  expect(gangTagsOf('new')).toEqual([]);

  for (const uid of ['d', 'e']) view.putPod(uid, undefined);
  settle();
  expect(gangTagsOf('new')).toEqual(['fairlead/gang', 'fairlead/gang-size']);
});

it('asks for the placeholders of a gang that a predecessor added just before it died', () => {
  const { ledger, applications, put, settle } = setUp();
  const identity = { namespace: 'default', name: 'gang', queue: '', user: 'nobody', gangOwner: 'p' };
  applications.add('gang', identity, {}).state = 'New';
  const groups = JSON.stringify([{ name: 'w', minMember: 2, minResource: { cpu: 1 } }]);
  put('p', { labels: { applicationId: 'gang' }, annotations: { 'yunikorn.apache.org/task-groups': groups } });
  settle();
  const { id, placeholders } = ledger.bookings.get('p').application;
  expect([id, placeholders.size]).toEqual(['gang', 2]);
});

describe('a pod that names a DaemonSet as its owner', () => {
  const claim = { ownerReferences: [{ kind: 'DaemonSet', uid: 'ds', controller: true }], affinity: pinnedTo('n') };
  const daemon = { ...claim, labels: { 'pod-template-generation': '1' } };
  const requiredNodes = ({ bookings }) =>
    Object.fromEntries([...bookings].map(([uid, { tags }]) => [uid, tags['yunikorn.apache.org/requiredNode']]));

  it("is an ordinary pod without the controller's label", () => {
    const { view, ledger, put, settle } = setUp();
    view.putObject('daemonSets', 'default/ds', true);
    put('waiting', claim);
    put('running', { ...claim, nodeName: 'n' });
    settle();
    expect(requiredNodes(ledger)).toStrictEqual({ waiting: undefined, running: undefined });
  });

  it('gets its required node only once that DaemonSet is seen in its own namespace', () => {
    const { view, ledger, notices, put, settle } = setUp();
    view.putObject('daemonSets', 'other/ds', true);
    put('waiting', daemon);
    put('running', { ...daemon, nodeName: 'n' });
    settle();
    expect(requiredNodes(ledger)).toStrictEqual({ running: undefined });
    expect(notices.held.mock.lastCall[1]).toBe('its DaemonSet has not been seen in namespace default');

    view.putObject('daemonSets', 'default/ds', true);
    settle();
    expect(requiredNodes(ledger)).toEqual({ waiting: 'n', running: 'n' });
  });
});

it.each([
  ['nobody', 'driver', 'alice'],
  ['system:serviceaccount:default:spark', 'driver', 'alice'],
  ['system:serviceaccount:default:other', 'driver', 'system:serviceaccount:default:other'],
  ['mallory', 'driver', 'mallory'],
  ['nobody', 'another', 'nobody'],
])("runs a pod of %s with the id of Alice's driver and the owner %s as %s", (user, owner, expected) => {
  const { view, ledger, put, settle } = setUp();
  for (const kind of ['policies', 'policyBindings']) view.putObject(kind, 'fairlead-user-info', { since: 0 });
  const of = (user: string) => ({
    labels: { 'spark-app-selector': 'spark-1' },
    annotations: { 'yunikorn.apache.org/user.info': JSON.stringify({ user }) },
  });
  put('driver', { ...of('alice'), serviceAccountName: 'spark', nodeName: 'n' });
  put('p', { ...of(user), ownerReferences: [{ kind: 'Pod', uid: owner, controller: true }] });
  settle();
  expect(ledger.bookings.get('p').application.user).toBe(expected);
});
