// A long-running resource manager: two machines work through six tasks. Its "work" is a timer.
import { SQSClient } from '@aws-sdk/client-sqs';
import { type ClusterSnapshot, ResourceManager, type WireAllocation, type WireRelease } from 'fairlead/client';

const config = `
partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: render
`;
const applicationID = 'film';
const machines = ['machine-1', 'machine-2'];
const unfinished = new Set(['frame-1', 'frame-2', 'frame-3', 'frame-4', 'frame-5', 'frame-6']);
const running = new Map<string, NodeJS.Timeout>();

const rm = new ResourceManager({
  sqs: new SQSClient(),
  rmID: setting('RM_ID'),
  infraQueueUrl: setting('INFRA_QUEUE_URL'),
  nodeQueueUrl: setting('NODE_QUEUE_URL'),
  allocationQueueUrl: setting('ALLOCATION_QUEUE_URL'),
  replyQueueUrl: setting('REPLY_QUEUE_URL'),
  config,
});

await reconcile(await rm.start());
for await (const { type, body } of rm) {
  if (type === 'Resynced') await reconcile(body);
  if (type !== 'AllocationResponse') continue;
  for (const allocation of body.new ?? []) start(allocation);
  for (const release of body.released ?? []) await stop(release);
}

/** Brings the scheduler's picture and this one together, whatever either has lost. */
async function reconcile({ nodes, applications, allocations, pending, releases }: ClusterSnapshot): Promise<void> {
  const missing = machines.filter((name) => !nodes.some(({ nodeID }) => nodeID === name));
  await rm.updateNodes(missing.map((nodeID) => ({ nodeID, action: 'CREATE', schedulableResource: { vcore: 4 } })));
  if (!applications.some((application) => application.applicationID === applicationID)) {
    const [refused] = await rm.addApplications([{ applicationID, queueName: 'root.render', ugi: { user: 'studio' } }]);
    if (refused) throw new Error(refused.reason);
  }
  const known = new Set([...allocations, ...pending].map(({ allocationKey }) => allocationKey));
  // Work that the scheduler does not know of starts again, so that no machine is overfilled.
  const unknown = [...unfinished].filter((key) => !known.has(key));
  for (const key of unknown) halt(key);
  await askFor(unknown);
  for (const allocation of allocations) start(allocation);
  for (const release of releases) await stop(release);
}

async function askFor(keys: string[]): Promise<void> {
  const asks = keys.map((allocationKey) => ({ allocationKey, applicationID, resourcePerAlloc: { vcore: 2 } }));
  const [refused] = await rm.ask(asks);
  if (refused) throw new Error(refused.reason);
}

function start({ allocationKey = '', nodeID }: WireAllocation): void {
  if (running.has(allocationKey)) return;
  console.log(`${allocationKey} starts on ${nodeID}`);
  running.set(allocationKey, setTimeout(finish, 200, allocationKey));
}

async function finish(allocationKey: string): Promise<void> {
  running.delete(allocationKey);
  unfinished.delete(allocationKey);
  const isLast = unfinished.size === 0;
  await rm.release([{ applicationID, allocationKey, terminationType: 'STOPPED_BY_RM' }]);
  if (!isLast) return;
  await rm.removeApplications([{ applicationID }]);
  await rm.close();
  console.log('all done');
}

/** The scheduler wants the room back, or the machine is gone. The room is free only once that is confirmed. */
async function stop(release: WireRelease): Promise<void> {
  const { allocationKey = '', terminationType } = release;
  halt(allocationKey);
  if (terminationType !== 'STOPPED_BY_RM') await rm.release([release]);
  if (unfinished.has(allocationKey)) await askFor([allocationKey]);
}

function halt(allocationKey: string): void {
  clearTimeout(running.get(allocationKey));
  running.delete(allocationKey);
}

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`set ${name}, for example with: . examples/local-env.sh`);
  return value;
}
