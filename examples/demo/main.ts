// The resource manager that `npm start` runs. Its machines are imaginary; its messages to SQS are real.
// Usage: tsx examples/demo/main.ts http://127.0.0.1:9080
import { EventEmitter, once } from 'node:events';
import { readFileSync } from 'node:fs';
import { GetQueueUrlCommand, SQSClient } from '@aws-sdk/client-sqs';
import { type RecordDetail, type Rejection, ResourceManager, RestReader } from 'fairlead/client';
import { describeEvent, queueEvents } from './events.ts';

const rmID = 'demo';
const endpoint = process.argv[2] ?? 'http://127.0.0.1:9080';
const sqs = new SQSClient({
  endpoint,
  region: 'us-east-1',
  credentials: { accessKeyId: 'demo', secretAccessKey: 'demo' },
});
const urlOf = async (QueueName: string) => (await sqs.send(new GetQueueUrlCommand({ QueueName }))).QueueUrl ?? '';
const config = readFileSync(new URL('queues.yaml', import.meta.url), 'utf8');
const rm = new ResourceManager({
  sqs,
  rmID,
  config,
  infraQueueUrl: await urlOf('fairlead-infra.fifo'),
  nodeQueueUrl: await urlOf('fairlead-node.fifo'),
  allocationQueueUrl: await urlOf('fairlead-allocation.fifo'),
  replyQueueUrl: await urlOf(`fairlead-replies-${rmID}.fifo`),
});

const startedAt = BigInt(Date.now()) * 1_000_000n;
const placed = new Set<string>();
const events: RecordDetail[] = [];
const progress = new EventEmitter();
const finished = new AbortController();

console.log('\n1. Register a cluster with two queues, and add two machines of 4 GPUs each');
await rm.start({ wipe: true });
const following = Promise.all([followReplies(), followEvents()]);
check(
  await rm.updateNodes(
    ['gpu-1', 'gpu-2'].map((nodeID) => ({ nodeID, action: 'CREATE', schedulableResource: { gpu: 4 } })),
  ),
);
await until(() => hasEvent('root', 'QUEUE_MAX', 8));

console.log('\n2. Research asks for 8 GPUs, and borrows the 4 that production is not using');
await submit('train', 'root.research', 8);
await until(() => placed.size === 8 && hasEvent('root.research', 'QUEUE_APP'));

console.log('\n3. Production asks for 2 GPUs, and gets them back');
await submit('serve', 'root.production', 2);
await until(() => placed.size === 10 && hasEvent('root.production', 'QUEUE_APP'));

console.log('\n4. A new configuration caps research at 6 GPUs, so its next ask has to wait');
await rm.configure(config.replace('guaranteed: { gpu: 4 }', '$&\n              max: { gpu: 6 }'));
await submit('tune', 'root.research', 1);
await until(() => hasEvent('root.research', 'QUEUE_MAX', 6) && events.some((event) => event.referenceID === 'tune'));
for (const { allocationKeys, message } of (await new RestReader({ apiUrl: endpoint, rmID }).explain('tune'))?.waiting ??
  []) {
  show('waiting', `${allocationKeys.join(', ')}: ${message}`);
}

finished.abort();
await rm.close();
await following;

/** One application that asks for `count` single GPUs. */
async function submit(applicationID: string, queueName: string, count: number): Promise<void> {
  check(await rm.addApplications([{ applicationID, queueName, ugi: { user: 'demo' } }]));
  const asks = Array.from({ length: count }, (_, index) => ({
    applicationID,
    allocationKey: `${applicationID}-${index}`,
    resourcePerAlloc: { gpu: 1 },
    preemptionPolicy: { allowPreemptSelf: true, allowPreemptOther: true },
  }));
  check(await rm.ask(asks));
}

async function followReplies(): Promise<void> {
  for await (const { type, body } of rm) {
    if (type !== 'AllocationResponse') continue;
    for (const { allocationKey = '', nodeID } of body.new ?? []) {
      placed.add(allocationKey);
      show('placed', `${allocationKey} on ${nodeID}`);
    }
    const victims = (body.released ?? []).filter(({ terminationType }) => terminationType === 'PREEMPTED_BY_SCHEDULER');
    for (const { allocationKey } of victims) show('preempted', `${allocationKey}`);
    // A real resource manager stops the work first. The room is free only once it confirms.
    if (victims.length > 0) await rm.release(victims);
  }
}

async function followEvents(): Promise<void> {
  for await (const event of queueEvents(sqs, await urlOf('fairlead-events'), finished.signal)) {
    if (event.rmID !== rmID || BigInt(event.timestampNano) < startedAt) continue;
    events.push(event);
    show('queue event', describeEvent(event));
  }
}

function hasEvent(queue: string, detail: string, gpus?: number): boolean {
  return events.some(
    (event) => event.objectID === queue && event.eventChangeDetail === detail && event.amounts.gpu === gpus,
  );
}

function show(label: string, text: string): void {
  console.log(`   ${label.padEnd(12)} ${text}`);
  progress.emit('step');
}

async function until(isDone: () => boolean): Promise<void> {
  const signal = AbortSignal.timeout(120_000);
  while (!isDone()) await once(progress, 'step', { signal });
}

function check(rejections: Rejection[]): void {
  if (rejections.length > 0) throw new Error(`the scheduler rejected ${JSON.stringify(rejections)}`);
}
