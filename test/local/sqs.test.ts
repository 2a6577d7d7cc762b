import {
  ChangeMessageVisibilityCommand,
  CreateQueueCommand,
  DeleteMessageCommand,
  DeleteQueueCommand,
  GetQueueAttributesCommand,
  GetQueueUrlCommand,
  ListQueuesCommand,
  type Message,
  PurgeQueueCommand,
  ReceiveMessageCommand,
  SendMessageBatchCommand,
  SendMessageCommand,
  type SendMessageCommandInput,
  SetQueueAttributesCommand,
} from '@aws-sdk/client-sqs';
import { describe, expect, it } from 'vitest';
import { queueArn } from '../../lib/local/names.ts';
import { testPlatform } from '../support/platform.ts';
import { localSqs, takeMessages } from '../support/sqs.ts';

const { platform, sqs } = await testPlatform();
const bodies = (messages: Message[]) => messages.map((message) => message.Body);
let created = 0;

async function aQueue(kind: 'fifo' | 'standard', attributes: Record<string, string> = {}) {
  const fifo = kind === 'fifo';
  const name = `queue-${++created}${fifo ? '.fifo' : ''}`;
  const Attributes = { ...(fifo && { FifoQueue: 'true' }), VisibilityTimeout: '600', ...attributes };
  const { QueueUrl = '' } = await sqs.send(new CreateQueueCommand({ QueueName: name, Attributes }));
  return {
    name,
    QueueUrl,
    /** On a FIFO queue the body's first letter is its group. */
    send: (body: string, input: Partial<SendMessageCommandInput> = {}) =>
      sqs.send(
        new SendMessageCommand({
          QueueUrl,
          MessageBody: body,
          ...(fifo && { MessageGroupId: body[0], MessageDeduplicationId: body }),
          ...input,
        }),
      ),
    async receive(input = {}) {
      const all = { MessageSystemAttributeNames: ['All' as const], MaxNumberOfMessages: 10 };
      return (await sqs.send(new ReceiveMessageCommand({ QueueUrl, ...all, ...input }))).Messages ?? [];
    },
    delete: ({ ReceiptHandle }: Message) => sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle })),
    reveal: ({ ReceiptHandle }: Message) =>
      sqs.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 })),
  };
}

describe('a FIFO queue', () => {
  it('hands out no more of a group until all that is in flight has been deleted', async () => {
    const queue = await aQueue('fifo');
    for (const body of ['a1', 'a2', 'b1', 'a3']) await queue.send(body);
    const first = await queue.receive({ MaxNumberOfMessages: 2 });
    expect(bodies(first)).toEqual(['a1', 'a2']);
    await queue.delete(first[0]);
    expect(bodies(await queue.receive())).toEqual(['b1']);
    await queue.delete(first[1]);
    expect(bodies(await queue.receive())).toEqual(['a3']);
  });

  it('delivers a group again in order once its visibility timeout ends', async () => {
    const queue = await aQueue('fifo');
    for (const body of ['a1', 'a2', 'a3']) await queue.send(body);
    await queue.receive({ MaxNumberOfMessages: 2, VisibilityTimeout: 1 });
    const again = await queue.receive({ WaitTimeSeconds: 20 });
    expect(again.map((message) => [message.Body, message.Attributes?.ApproximateReceiveCount])).toEqual([
      ['a1', '2'],
      ['a2', '2'],
      ['a3', '1'],
    ]);
  });

  it('acknowledges a repeat and drops it, even after the original was deleted', async () => {
    const queue = await aQueue('fifo');
    const original = await queue.send('a1');
    await takeMessages(sqs, queue.QueueUrl);
    const repeat = await queue.send('another body', { MessageDeduplicationId: 'a1' });
    expect(repeat.MessageId).toBe(original.MessageId);
    expect(await queue.receive()).toEqual([]);
  });

  it.each([
    ['queue', ['a1']],
    ['messageGroup', ['a1', 'b1']],
  ])('deduplicates within the %s', async (DeduplicationScope, expected) => {
    const queue = await aQueue('fifo', { DeduplicationScope });
    for (const body of ['a1', 'b1', 'a2']) await queue.send(body, { MessageDeduplicationId: 'same' });
    expect(bodies(await queue.receive())).toEqual(expected);
  });

  it('deduplicates by content when told to', async () => {
    const queue = await aQueue('fifo', { ContentBasedDeduplication: 'true' });
    for (const body of ['a1', 'a1', 'a2']) await queue.send(body, { MessageDeduplicationId: undefined });
    expect(bodies(await queue.receive())).toEqual(['a1', 'a2']);
  });

  it('gives rising sequence numbers that do not fit 64 bits', async () => {
    const queue = await aQueue('fifo');
    const first = BigInt((await queue.send('a1')).SequenceNumber ?? 0);
    expect(first).toBeGreaterThan(2n ** 64n);
    expect(BigInt((await queue.send('a2')).SequenceNumber ?? 0)).toBeGreaterThan(first);
  });

  it('moves a message to the dead-letter queue once it has been received too often', async () => {
    const dead = await aQueue('fifo');
    const RedrivePolicy = JSON.stringify({ deadLetterTargetArn: queueArn(dead.name), maxReceiveCount: 2 });
    const queue = await aQueue('fifo', { RedrivePolicy });
    const { MessageId } = await queue.send('a1');
    await queue.send('a2');
    const seen = [];
    for (let count = 0; count < 3; count++) {
      seen.push(...bodies(await queue.receive({ MaxNumberOfMessages: 1, VisibilityTimeout: 0 })));
    }
    expect(seen).toEqual(['a1', 'a1', 'a2']);
    expect(await dead.receive()).toMatchObject([{ Body: 'a1', Attributes: { MessageDeduplicationId: MessageId } }]);
  });

  it.each([
    [{ MessageGroupId: undefined }, 'MissingParameter', /MessageGroupId/],
    [{ MessageGroupId: 'two words' }, 'InvalidParameterValue', /MessageGroupId/],
    [{ MessageDeduplicationId: undefined }, 'InvalidParameterValue', /MessageDeduplicationId/],
    [{ MessageDeduplicationId: 'x'.repeat(129) }, 'InvalidParameterValue', /MessageDeduplicationId/],
    [{ DelaySeconds: 1 }, 'InvalidParameterValue', /DelaySeconds/],
    [{ MessageBody: '' }, 'InvalidParameterValue', /MessageBody/],
    [{ MessageBody: 'é'.repeat(2 ** 19 + 1) }, 'InvalidParameterValue', /1048578 bytes/],
    [{ MessageBody: '\u0000' }, 'InvalidMessageContents', /character/],
    [{ MessageBody: '\uffff' }, 'InvalidMessageContents', /character/],
    [{ MessageBody: '\ud800' }, 'InvalidMessageContents', /character/],
  ])('refuses bad message %#', async (input, name, message) => {
    const queue = await aQueue('fifo');
    await expect(queue.send('a1', input)).rejects.toMatchObject({ name, message: expect.stringMatching(message) });
    expect(await queue.receive()).toEqual([]);
  });
});

describe('a standard queue', () => {
  it('delivers other messages while one is in flight or delayed', async () => {
    const queue = await aQueue('standard');
    await queue.send('late', { DelaySeconds: 900 });
    for (const body of ['one', 'two']) await queue.send(body);
    expect(bodies(await queue.receive({ MaxNumberOfMessages: 1 }))).toEqual(['one']);
    const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ ...queue, AttributeNames: ['All'] }));
    expect(Attributes).toMatchObject({
      ApproximateNumberOfMessages: '1',
      ApproximateNumberOfMessagesNotVisible: '1',
      ApproximateNumberOfMessagesDelayed: '1',
    });
    expect(bodies(await queue.receive())).toEqual(['two']);
  });

  it('wakes a long poll when a delay ends', async () => {
    const queue = await aQueue('standard');
    const poll = queue.receive({ WaitTimeSeconds: 20 });
    await queue.send('one', { DelaySeconds: 1 });
    expect(bodies(await poll)).toEqual(['one']);
  });

  it('carries a full-size body, attributes and the sender', async () => {
    const queue = await aQueue('standard');
    await queue.send('😀'.repeat(2 ** 18));
    const MessageAttributes = {
      lane: { DataType: 'String', StringValue: 'node' },
      raw: { DataType: 'Binary', BinaryValue: Uint8Array.of(0, 255) },
    };
    await localSqs(platform.url, 'AROAEXAMPLE:me').send(
      new SendMessageCommand({ ...queue, MessageBody: 'x', MessageAttributes }),
    );
    const [large, small] = await takeMessages(sqs, queue.QueueUrl);
    expect(large.Body).toBe('😀'.repeat(2 ** 18));
    expect(small).toMatchObject({ MessageAttributes, Attributes: { SenderId: 'AROAEXAMPLE:me' } });
  });

  it('gives the checksum of attributes that SDKs verify', async () => {
    const MessageAttributes = { timestamp: { DataType: 'Number', StringValue: '1493147359900' } };
    const { MD5OfMessageAttributes } = await (await aQueue('standard')).send('x', { MessageAttributes });
    // The value that moto, an independent implementation, gives.
    expect(MD5OfMessageAttributes).toBe('235c5c510d26fb653d073faed50ae77c');
  });

  it('never shows the key that opens the tables as a sender', async () => {
    const queue = await aQueue('standard');
    const own = localSqs(platform.url, platform.environment.AWS_ACCESS_KEY_ID);
    await own.send(new SendMessageCommand({ ...queue, MessageBody: 'x' }));
    expect((await queue.receive())[0].Attributes?.SenderId).toBe('fairlead');
  });

  it('refuses to change the visibility of a message under an old handle', async () => {
    const queue = await aQueue('standard');
    await queue.send('one');
    const [first] = await queue.receive();
    await queue.reveal(first);
    expect(bodies(await queue.receive())).toEqual(['one']);
    await expect(queue.reveal(first)).rejects.toMatchObject({ name: 'MessageNotInflight' });
    await expect(queue.delete({ ReceiptHandle: 'made up' })).rejects.toMatchObject({ name: 'ReceiptHandleIsInvalid' });
  });
});

describe('a batch', () => {
  const entries = (count: number, MessageBody = 'x') =>
    Array.from({ length: count }, (_, index) => ({ Id: `e${index}`, MessageBody }));

  it('fails entry by entry', async () => {
    const queue = await aQueue('standard');
    const Entries = [...entries(2), { Id: 'bad', MessageBody: '\u0001' }];
    const { Successful, Failed } = await sqs.send(new SendMessageBatchCommand({ ...queue, Entries }));
    expect(Successful?.map(({ Id }) => Id)).toEqual(['e0', 'e1']);
    expect(Failed).toMatchObject([{ Id: 'bad', Code: 'InvalidMessageContents', SenderFault: true }]);
  });

  it.each([
    ['EmptyBatchRequest', []],
    ['TooManyEntriesInBatchRequest', entries(11)],
    ['BatchEntryIdsNotDistinct', [...entries(1), ...entries(1)]],
    ['InvalidBatchEntryId', [{ Id: 'a.b', MessageBody: 'x' }]],
    ['BatchRequestTooLong', entries(2, 'x'.repeat(2 ** 19 + 1))],
  ])('is refused whole with %s', async (name, Entries) => {
    const queue = await aQueue('standard');
    await expect(sqs.send(new SendMessageBatchCommand({ ...queue, Entries }))).rejects.toMatchObject({ name });
    expect(await queue.receive()).toEqual([]);
  });
});

describe('queues', () => {
  it('have a reply queue for any RM, and no other that was not created', async () => {
    const find = (QueueName: string) => sqs.send(new GetQueueUrlCommand({ QueueName }));
    expect((await find('fairlead-replies-rm_7.fifo')).QueueUrl).toBe(platform.queueUrl('fairlead-replies-rm_7.fifo'));
    await expect(find('fairlead-reply.fifo')).rejects.toMatchObject({ name: 'QueueDoesNotExist' });
  });

  it('can be purged and deleted, unless the stack needs them', async () => {
    const queue = await aQueue('standard');
    await queue.send('one');
    await sqs.send(new PurgeQueueCommand(queue));
    expect(await queue.receive()).toEqual([]);
    await sqs.send(new DeleteQueueCommand(queue));
    expect((await sqs.send(new ListQueuesCommand({}))).QueueUrls).not.toContain(queue.QueueUrl);
    const events = { QueueUrl: platform.queueUrl('fairlead-events') };
    await expect(sqs.send(new DeleteQueueCommand(events))).rejects.toMatchObject({ name: 'UnsupportedOperation' });
  });

  it('can be created twice only with the same attributes', async () => {
    const { name: QueueName, QueueUrl } = await aQueue('standard');
    const create = (VisibilityTimeout: string) =>
      sqs.send(new CreateQueueCommand({ QueueName, Attributes: { VisibilityTimeout } }));
    expect((await create('600')).QueueUrl).toBe(QueueUrl);
    await expect(create('5')).rejects.toMatchObject({ name: 'QueueNameExists' });
  });

  it.each([
    [{ VisibilityTimeout: 'soon' }, /VisibilityTimeout/],
    [{ FifoQueue: 'true' }, /FifoQueue/],
    [{ RedrivePolicy: '{' }, /RedrivePolicy: must be JSON/],
    [{ RedrivePolicy: JSON.stringify({ deadLetterTargetArn: queueArn('none'), maxReceiveCount: 1 }) }, /another queue/],
  ])('refuse the attributes %o', async (Attributes, message) => {
    const queue = await aQueue('standard');
    await expect(sqs.send(new SetQueueAttributesCommand({ ...queue, Attributes }))).rejects.toThrow(message);
  });
});
