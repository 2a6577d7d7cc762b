// A function's calls that skip HTTP must come to the same as those that do not.
import { expect, it } from 'vitest';
import { queueNames } from '../../lib/local/names.ts';
import { packagePath } from '../../lib/package-root.ts';
import { testPlatform } from '../support/platform.ts';
import { takeMessages } from '../support/sqs.ts';

const { platform, sqs } = await testPlatform({ codeOf: () => packagePath('test/local/fixtures/caller.ts') });
const caller = platform.defineFunction({
  name: 'caller',
  thread: 'caller',
  environment: {},
  timeoutSeconds: 100,
  concurrency: 1,
});

type Call = [operation: string, input: object];

/** What the calls answered and what then lay in the queue, without what differs between any two runs. */
async function play(way: 'direct' | 'http', queueUrl: string, calls: Call[]) {
  const outputs = [];
  for (const [operation, input] of calls) {
    const { output, usedHttp } = await caller.invoke({ operation, input, way });
    expect(usedHttp).toBe(way === 'http');
    outputs.push(output);
  }
  const messages = await takeMessages(sqs, queueUrl);
  const varies = /^(ReceiptHandle|SequenceNumber|\w+Timestamp)$/;
  const text = JSON.stringify({ outputs, messages }, (key, value) => (varies.test(key) ? typeof value : value));
  return JSON.parse(text.replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, 'ID'));
}

it('sends, drops and refuses the same messages', async () => {
  const send = async (way: 'direct' | 'http') => {
    const QueueUrl = await platform.createQueue(`${way}.fifo`);
    const message = (id: string, MessageBody = `naïve "${id}"`) => ({
      MessageBody,
      MessageGroupId: 'group',
      MessageDeduplicationId: id,
      DelaySeconds: undefined,
    });
    const MessageAttributes = { bytes: { DataType: 'Binary', BinaryValue: Uint8Array.of(0, 255) } };
    const Entries = [message('b'), message('c', '\0')].map((entry, index) => ({ ...entry, Id: String(index) }));
    return play(way, QueueUrl, [
      ['SendMessage', { QueueUrl, ...message('a'), MessageAttributes }],
      ['SendMessage', { QueueUrl, ...message('a') }],
      ['SendMessageBatch', { QueueUrl, Entries }],
      ['SendMessageBatch', { QueueUrl, Entries: [] }],
      ['SendMessage', { QueueUrl, MessageBody: 'no group' }],
      ['SendMessage', { QueueUrl: platform.queueUrl('absent.fifo'), ...message('d') }],
    ]);
  };
  const direct = await send('direct');
  expect(direct).toEqual(await send('http'));
  expect(direct.messages.map(({ Body }) => Body)).toEqual(['naïve "a"', 'naïve "b"']);
  expect(direct.outputs.slice(2)).toMatchObject([
    { Successful: [{ Id: '0' }], Failed: [{ Id: '1' }] },
    { name: 'EmptyBatchRequest', status: 400 },
    { name: 'MissingParameter' },
    { name: 'QueueDoesNotExist' },
  ]);
});

it('publishes and refuses the same events', async () => {
  const event = { Source: 'test', DetailType: 'Test', Time: new Date(1e12), Detail: '{"n":9007199254740993}' };
  const put = async (way: 'direct' | 'http') => {
    const { outputs, messages } = await play(way, platform.queueUrl(queueNames.events), [
      ['PutEvents', { Entries: [event, { ...event, Detail: '[]' }] }],
      ['PutEvents', { Entries: Array(11).fill(event) }],
    ]);
    return { outputs, bodies: messages.map(({ Body }) => Body) };
  };
  const direct = await put('direct');
  expect(direct).toEqual(await put('http'));
  expect(direct).toMatchObject({
    outputs: [{ FailedEntryCount: 1 }, { name: 'ValidationException' }],
    bodies: [expect.stringMatching(/"time":"2001-09-09T01:46:40Z".*9007199254740993/)],
  });
});
