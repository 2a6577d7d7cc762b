import * as z from 'zod';
import { AwsError } from '../aws-error.ts';
import { type Caller, type Operation, readInput } from '../aws-protocol.ts';
import type { Broker } from './broker.ts';
import { attributesSchema, type Delivery, digestOf, sequenceNumberOf, sizeOf, systemAttributesOf } from './message.ts';
import type { SqsQueue } from './queue.ts';
import { queueOf } from './queue-operations.ts';
import { delaySecondsMax, messageBytesMax, visibilitySecondsMax, waitSecondsMax } from './settings.ts';

const batchEntriesMax = 10;

const token = z.string().regex(/^[!-~]{1,128}$/, 'must be 1 to 128 ASCII letters, digits or punctuation');
const visibility = z.int().min(0).max(visibilitySecondsMax);
const names = z.array(z.string()).default([]);

const sendInput = z.object({
  MessageBody: z.string().min(1),
  MessageAttributes: attributesSchema.optional(),
  MessageGroupId: token.optional(),
  MessageDeduplicationId: token.optional(),
  DelaySeconds: z.int().min(0).max(delaySecondsMax).optional(),
});
const receiveInput = z.object({
  MaxNumberOfMessages: z.int().min(1).max(batchEntriesMax).default(1),
  WaitTimeSeconds: z.int().min(0).max(waitSecondsMax).optional(),
  VisibilityTimeout: visibility.optional(),
  AttributeNames: names,
  MessageSystemAttributeNames: names,
  MessageAttributeNames: names,
});
const deleteInput = z.object({ ReceiptHandle: z.string() });
const visibilityInput = deleteInput.extend({ VisibilityTimeout: visibility });
const batchInput = z.object({ Entries: z.array(z.looseObject({ Id: z.string() })).default([]) });

type EntryAction = (queue: SqsQueue, entry: unknown, caller: Caller) => object;

const send: EntryAction = (queue, entry, caller) => {
  const input = readInput(sendInput, entry);
  const attributes = Object.keys(input.MessageAttributes ?? {}).length > 0 ? input.MessageAttributes : undefined;
  const receipt = queue.send({
    body: input.MessageBody,
    senderId: caller.id,
    attributes,
    groupId: input.MessageGroupId,
    deduplicationId: input.MessageDeduplicationId,
    delaySeconds: input.DelaySeconds,
  });
  return {
    MessageId: receipt.id,
    MD5OfMessageBody: receipt.md5,
    MD5OfMessageAttributes: attributes && digestOf(attributes),
    SequenceNumber: queue.settings.FifoQueue ? sequenceNumberOf(receipt.sequence) : undefined,
  };
};

const remove: EntryAction = (queue, entry) => {
  queue.delete(readInput(deleteInput, entry).ReceiptHandle);
  return {};
};

const changeVisibility: EntryAction = (queue, entry) => {
  const input = readInput(visibilityInput, entry);
  queue.changeVisibility(input.ReceiptHandle, input.VisibilityTimeout * 1000);
  return {};
};

function entriesOf(input: unknown): { Id: string }[] {
  const entries = readInput(batchInput, input).Entries;
  if (entries.length === 0) throw new AwsError('EmptyBatchRequest', 'Entries: a batch needs an entry');
  if (entries.length > batchEntriesMax) {
    throw new AwsError(
      'TooManyEntriesInBatchRequest',
      `Entries: ${entries.length} is over the limit of ${batchEntriesMax}`,
    );
  }
  if (entries.some(({ Id }) => !/^[\w-]{1,80}$/.test(Id))) {
    throw new AwsError('InvalidBatchEntryId', 'Entries: an Id is 1 to 80 of A-Za-z0-9_-');
  }
  if (new Set(entries.map(({ Id }) => Id)).size < entries.length) {
    throw new AwsError('BatchEntryIdsNotDistinct', 'Entries: two entries have the same Id');
  }
  const bytes = entries.reduce((sum, entry) => {
    const message = sendInput.safeParse(entry).data;
    return sum + (message ? sizeOf({ body: message.MessageBody, attributes: message.MessageAttributes }) : 0);
  }, 0);
  if (bytes > messageBytesMax) {
    throw new AwsError('BatchRequestTooLong', `Entries: ${bytes} bytes is over the limit of ${messageBytesMax}`);
  }
  return entries;
}

function pick<Value>(values: Record<string, Value>, wanted: string[]): Record<string, Value> | undefined {
  const matches = (name: string, pattern: string) =>
    [name, 'All', '.*', '*'].includes(pattern) || (pattern.endsWith('.*') && name.startsWith(pattern.slice(0, -1)));
  const picked = Object.entries(values).filter(([name]) => wanted.some((pattern) => matches(name, pattern)));
  return picked.length > 0 ? Object.fromEntries(picked) : undefined;
}

function present(delivery: Delivery, input: z.output<typeof receiveInput>): object {
  const attributes = pick(delivery.attributes ?? {}, input.MessageAttributeNames);
  return {
    MessageId: delivery.id,
    ReceiptHandle: delivery.receiptHandle,
    Body: delivery.body,
    MD5OfBody: delivery.md5,
    Attributes: pick(systemAttributesOf(delivery), [...input.AttributeNames, ...input.MessageSystemAttributeNames]),
    MessageAttributes: attributes,
    MD5OfMessageAttributes: attributes && digestOf(attributes),
  };
}

export function messageOperations(broker: Broker): Record<string, Operation> {
  const single =
    (act: EntryAction): Operation =>
    (input, caller) =>
      act(queueOf(broker, input), input, caller);

  const batch =
    (act: EntryAction): Operation =>
    (input, caller) => {
      const queue = queueOf(broker, input);
      const result = { Successful: [] as object[], Failed: [] as object[] };
      for (const entry of entriesOf(input)) {
        try {
          result.Successful.push({ Id: entry.Id, ...act(queue, entry, caller) });
        } catch (error) {
          if (!(error instanceof AwsError)) throw error;
          result.Failed.push({ Id: entry.Id, Code: error.code, Message: error.message, SenderFault: true });
        }
      }
      return result;
    };

  return {
    SendMessage: single(send),
    SendMessageBatch: batch(send),
    DeleteMessage: single(remove),
    DeleteMessageBatch: batch(remove),
    ChangeMessageVisibility: single(changeVisibility),
    ChangeMessageVisibilityBatch: batch(changeVisibility),
    async ReceiveMessage(raw, { signal }) {
      const queue = queueOf(broker, raw);
      const input = readInput(receiveInput, raw);
      const deliveries = await queue.receive({
        count: input.MaxNumberOfMessages,
        waitMs: (input.WaitTimeSeconds ?? queue.settings.ReceiveMessageWaitTimeSeconds) * 1000,
        visibilityMs: (input.VisibilityTimeout ?? queue.settings.VisibilityTimeout) * 1000,
        signal,
      });
      return deliveries.length > 0 ? { Messages: deliveries.map((delivery) => present(delivery, input)) } : {};
    },
  };
}
