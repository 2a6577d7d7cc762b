// What must hold once all is quiet. Each check gives the problems that it finds.
import { isDeepStrictEqual } from 'node:util';
import type { ClusterView } from '../../lib/api/source.ts';
import { Head } from '../../lib/store/head.ts';
import type { Cloud } from './cloud.ts';
import { type Json, refusalOf, type Sent, type Witness } from './witness.ts';

function differs(what: string, expected: unknown, found: unknown) {
  return isDeepStrictEqual(expected, found)
    ? []
    : [`${what}: ${JSON.stringify(expected)} but ${JSON.stringify(found)}`];
}

const placementsIn = (bodies: Json[]): Json[] => bodies.flatMap((body) => body.new ?? []);

export function checkPlacements(witness: Witness) {
  const problems: string[] = [];
  const keys = placementsIn(witness.bodies('AllocationResponse')).map(({ allocationKey }) => allocationKey);
  if (new Set(keys).size < keys.length) problems.push('an ask was placed twice');
  const finished = witness.details('Allocations Finished').flatMap(({ allocations }) => allocations);
  if (new Set(finished.map((each) => each.allocationKey)).size < finished.length)
    problems.push('an ask finished twice');

  for (const sent of witness.sent.values()) {
    const { nodeID, action } = sent.body.nodes?.[0] ?? {};
    if (sent.replies.length > 0 || !['DRAIN_NODE', 'DECOMISSION'].includes(action)) continue;
    const sequence = sent.settledIn?.sequence ?? 0;
    const [barrier, ...later] = witness.messages.allocation.filter(({ nodeSequence = 0 }) => nodeSequence >= sequence);
    if (!barrier) problems.push(`no message followed the ${action} of ${nodeID}`);
    const placed = placementsIn(later.flatMap(({ replies }) => replies.map(({ body }) => body)));
    if (placed.some((each) => each.nodeID === nodeID)) problems.push(`${nodeID} got work after its ${action}`);
  }
  return problems;
}

/** Bad requests are refused and kept. Good ones are refused only for a reason that the protocol gives. */
export function checkRefusals(witness: Witness, cloud: Cloud, calm: boolean) {
  const requests = [...witness.sent.values()];
  const wipes = requests.filter((sent) => sent.type === 'RegisterResourceManagerRequest' && !refusalOf(sent));
  const epochStart = (epoch: number) => wipes.find((sent) => sent.settledIn?.epoch === epoch)?.copies[0].sentAt ?? 0;
  return requests.flatMap((sent) => {
    const refusal = refusalOf(sent);
    const epoch = sent.settledIn?.epoch ?? 0;
    const bad = sent.type === 'NodeRequest' && (sent.lane !== 'node' || sent.body.nodes === 'bad');
    const buggy = JSON.stringify(sent.body).includes('"bug-');
    const early = sent.lane !== 'infra' && epoch > 1 && sent.copies[0].sentAt < epochStart(epoch);
    const wiped = sent.epoch ? sent.epoch < epoch : early;
    const stale = wiped && sent.type !== 'RegisterResourceManagerRequest';
    if (!refusal) return bad || buggy || stale ? [`${sent.id} was not refused`] : [];
    const unlucky = !calm && /stopped the function|not registered/.test(refusal.reason);
    if (!bad && !buggy && !wiped && !unlucky) return [`${sent.id} was refused: ${refusal.reason}`];
    const letter = cloud.deadLetters.find(({ fifo }) => fifo?.deduplicationId === refusal.messageID);
    return letter?.body === sent.copies[0].body ? [] : [`${sent.id} is not among the dead letters`];
  });
}

/** The default partition, as the resource manager works it out from its requests and their replies. */
function believedState(witness: Witness) {
  const applied = [...witness.sent.values()].filter(
    (sent) => sent.settledIn?.epoch === witness.epoch && !refusalOf(sent),
  );
  const listed = (list: (body: Json) => Json[] | undefined) => applied.flatMap(({ body }) => list(body) ?? []);
  const responses = witness.bodies('AllocationResponse', witness.epoch);
  const removed = listed((body) => body.remove).map(({ applicationID }) => applicationID);
  const gone = [
    ...listed((body) => body.releases?.allocationsToRelease),
    ...responses.flatMap((body) => [...(body.released ?? []), ...(body.rejectedAllocations ?? [])]),
  ].map(({ allocationKey }) => allocationKey);
  const nodeOf = new Map(placementsIn(responses).map(({ allocationKey, nodeID }) => [allocationKey, nodeID]));
  const asks = listed((body) => body.allocations)
    .filter((ask) => ask.partitionName === 'default' && !gone.includes(ask.allocationKey))
    .filter((ask) => !removed.includes(ask.applicationID))
    .map(({ allocationKey }) => `${allocationKey} on ${nodeOf.get(allocationKey) ?? 'none'}`);

  const nodes = new Set<string>();
  for (const { nodeID, action, attributes } of listed((body) => body.nodes)) {
    if (action === 'CREATE' && attributes['si/node-partition'] === 'default') nodes.add(nodeID);
    if (action === 'DECOMISSION') nodes.delete(nodeID);
  }
  return { asks: asks.sort(), nodes: [...nodes].sort() };
}

/** `probe` was a harmless update to every node ever created, and `resync` a resync, both sent once all was quiet. */
export function checkState(witness: Witness, view: ClusterView, { probe, resync }: { probe: Sent; resync: Sent }) {
  const { engine } = view;
  const partitions = [...engine.cluster.partitions];
  const stored = engine.preview(() => {
    engine.apply({ type: 'ResyncRequest', rmID: witness.rmID }, view.nowMs);
    return engine.takeOutput().replies;
  });
  const listsOf = (replies: readonly Json[], list: string): Json[] => replies.flatMap(({ body }) => body[list] ?? []);
  const summary = (replies: readonly Json[]) => ({
    asks: [...listsOf(replies, 'allocations'), ...listsOf(replies, 'pending')]
      .filter(({ partitionName }) => partitionName.endsWith('default'))
      .map(({ allocationKey, nodeID = 'none' }) => `${allocationKey} on ${nodeID}`)
      .sort(),
    nodes: listsOf(replies, 'nodes')
      .filter(({ attributes }) => attributes['si/node-partition'].endsWith('default'))
      .map(({ nodeID }) => nodeID)
      .sort(),
  });
  const ids = (nodes: Json[]) => nodes.map(({ nodeID }) => nodeID).sort();
  const unknown = ids(listsOf(probe.replies, 'rejected'));
  const applications = listsOf(stored, 'applications');
  const waits = applications.flatMap(
    ({ applicationID, partitionName }) =>
      engine.explain(partitionName.replace(/^.*]/, ''), applicationID, view.nowMs)?.waiting ?? [],
  );
  const last = (type: string, partition: string) =>
    witness.details(type).findLast((each) => each.partition === partition);
  const levels = (queues: readonly Json[] = []) =>
    queues.map(({ queue, allocated, pending }) => [queue, allocated, pending]);
  const plain = (value: unknown) => JSON.parse(JSON.stringify(value));

  return [
    ...engine.audit(),
    ...differs('the epoch', witness.epoch, view.epoch),
    ...differs('the stored state', believedState(witness), summary(stored)),
    ...differs('the resync', believedState(witness), summary(resync.replies)),
    ...differs(
      'the nodes that the node lane knows',
      ids(probe.body.nodes).filter((id) => !unknown.includes(id)),
      ids(listsOf(stored, 'nodes')),
    ),
    ...(applications.some((each) => each.applicationID.startsWith('bug-')) ? ['a failed request left its mark'] : []),
    ...(waits.some(({ reason }) => reason === 'next-cycle') ? ['an ask still waits for the cycle'] : []),
    ...differs('the last event', witness.events.size, Math.max(...witness.events.keys())),
    ...differs('queue events', view.events.firstId + view.events.records.length, witness.details('Queue Event').length),
    ...partitions.flatMap(([name]) => {
      const { shapes = [], idleNodes = [] } = last('Demand Changed', name) ?? {};
      return [
        ...differs('the last demand', plain(engine.demand(name)), { shapes, idleNodes }),
        ...differs(
          'the last usage',
          plain(levels(engine.queueUsage(name, view.nowMs))),
          levels(last('Queue Usage', name)?.queues),
        ),
      ];
    }),
  ];
}

/** However long a stream is, it holds two snapshots, and entries in proportion to one of them. */
export function checkStorage(cloud: Cloud, rmID: string, snapshotWeightMin: number) {
  return ['infra', 'node', 'allocation', 'state'].flatMap((name) => {
    const items = cloud.table.items().filter(({ pk }) => pk.startsWith(`${rmID}/${name}`));
    const head = new Head(items.find(({ sk }) => sk === 'head'));
    const count = (kind: string) => items.filter(({ sk }) => sk.startsWith(kind) && sk.endsWith('/0')).length;
    // Two runs of entries that weigh 1 KB or more each; the cycle lets a run grow fourfold while it is busy.
    const entriesMax =
      2 * (name === 'state' ? 4 : 1) * (Math.max(head.snapshot?.bytes ?? 0, snapshotWeightMin) / 1024 + 3);
    if (head.sequence <= entriesMax) return [`the ${name} stream is too short to show anything`];
    return count('entry') <= entriesMax && count('snapshot') <= 2
      ? []
      : [`the ${name} stream keeps ${count('entry')} of ${head.sequence} entries and ${count('snapshot')} snapshots`];
  });
}
