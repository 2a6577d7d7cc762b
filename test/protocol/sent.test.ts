// The schemas against what a running scheduler really sends.
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { expect, it } from 'vitest';
import { laneOf } from '../../lib/protocol/read-request.ts';
import { busEventSchema } from '../../lib/protocol/schemas/events.ts';
import { replyMessageSchema, replySchema } from '../../lib/protocol/schemas/replies.ts';
import { startDev } from '../support/dev.ts';
import { takeMessages } from '../support/sqs.ts';
import { event, reply } from './stored-schemas.ts';

const rmID = 'rm-1';
const config =
  'partitions: [{queues: [{name: root, submitacl: "*", queues: [{name: a, resources: {max: {gpu: 99}}}]}]}]';
const ask = (allocationKey, gpu, more = {}) => ({
  allocationKey,
  applicationID: 'app',
  resourcePerAlloc: { gpu },
  ...more,
});
const gang = {
  'fairlead/gang': 'g',
  'fairlead/gang-size': '1',
  'fairlead/selector': 'zone=a',
  'fairlead/tolerations': 'spot',
};

const story = [
  ['RegisterResourceManagerRequest', { config }],
  ['UpdateConfigurationRequest', { config: 'partitions: []' }],
  [
    'NodeRequest',
    { nodes: [{ nodeID: 'n', action: 'CREATE', schedulableResource: { gpu: 2 } }, { action: 'UPDATE' }] },
  ],
  [
    'ApplicationRequest',
    { new: [{ applicationID: 'app', queueName: 'root.a', ugi: { user: 'ana' }, tags: { a: 'b' } }, {}] },
  ],
  [
    'AllocationRequest',
    { allocations: [ask('done', 1, { nodeID: 'n' }), ask('runs', 1, { priority: 1 }), ask('bad', -1)] },
  ],
  ['AllocationRequest', { allocations: [ask('waits', 8, { allocationTags: gang })] }],
  ['AllocationRequest', { releases: { allocationsToRelease: [{ allocationKey: 'done', applicationID: 'app' }] } }],
  ['ResyncRequest', { misspelt: 1 }],
  ['ResyncRequest', {}],
] as const;

it('describes every field of every type of reply, and of the events that are always sent', async () => {
  const dev = await startDev();
  const [messages, events] = [[], []];
  async function collectUntil(list, queue, isDone) {
    while (!isDone()) {
      for (const { Body } of await takeMessages(dev.sqs, dev.queueUrl(queue), 1)) list.push(JSON.parse(Body));
    }
  }
  const replies = `fairlead-replies-${rmID}.fifo`;
  for (const [index, [type, body]] of story.entries()) {
    const id = String(index);
    const MessageBody = JSON.stringify({ type, id, body: { rmID, ...body } });
    const QueueUrl = dev.queueUrl(`fairlead-${laneOf(type)}.fifo`);
    await dev.sqs.send(
      new SendMessageCommand({ QueueUrl, MessageBody, MessageGroupId: rmID, MessageDeduplicationId: id }),
    );
    await collectUntil(messages, replies, () => messages.some(({ applied }) => applied.includes(id)));
  }
  const replyTypes = () => new Set(messages.flatMap((message) => message.replies.map(({ type }) => type)));
  await collectUntil(messages, replies, () => replyTypes().size === replySchema.options.length);
  const detailTypes = ['Queue Event', 'Demand Changed', 'Queue Usage', 'Allocations Finished'];
  const hasAll = () =>
    detailTypes.every((type) => events.some((sent) => sent['detail-type'] === type)) &&
    events.some(({ detail }) => detail.shapes?.length > 0);
  await collectUntil(events, 'fairlead-events', hasAll);

  // Parsing drops the fields that a schema lacks, so equality shows that it lacks none.
  for (const message of messages)
    expect([reply(message), replyMessageSchema.parse(message)]).toEqual(['valid', message]);
  for (const sent of events) expect([event(sent), busEventSchema.parse(sent).detail]).toEqual(['valid', sent.detail]);
});
