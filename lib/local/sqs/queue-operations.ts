import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { AwsError } from '../aws-error.ts';
import { type Operation, readInput } from '../aws-protocol.ts';
import { queueArn, queueUrl } from '../names.ts';
import type { Broker } from './broker.ts';
import type { SqsQueue } from './queue.ts';
import { type Settings, settingsSchema } from './settings.ts';

const urlInput = z.object({ QueueUrl: z.string() });
const nameInput = z.object({
  QueueName: z
    .string()
    .max(80)
    .regex(/^[\w-]+(\.fifo)?$/, 'may hold A-Za-z0-9_- and end in .fifo'),
});
const settingsInput = z.object({ Attributes: z.record(z.string(), z.string()).default({}) });
const listInput = z.object({ QueueNamePrefix: z.string().default('') });
const attributeNamesInput = z.object({ AttributeNames: z.array(z.string()).default([]) });

/** Only the name counts, so that a URL from before a restart on another port still works. */
export function queueOf(broker: Broker, input: unknown): SqsQueue {
  const url = readInput(urlInput, input).QueueUrl;
  return broker.get(url.slice(url.lastIndexOf('/') + 1));
}

function settingsFrom(input: unknown, current?: Settings): Settings {
  const { Attributes } = readInput(settingsInput, input);
  return readInput(settingsSchema, { ...current, ...Attributes }, 'InvalidAttributeValue');
}

function attributesOf(queue: SqsQueue): [string, string][] {
  const counts = queue.counts();
  const { FifoQueue, ContentBasedDeduplication, DeduplicationScope, FifoThroughputLimit, RedrivePolicy, ...common } =
    queue.settings;
  return Object.entries({
    QueueArn: queueArn(queue.name),
    ApproximateNumberOfMessages: counts.visible,
    ApproximateNumberOfMessagesNotVisible: counts['in-flight'],
    ApproximateNumberOfMessagesDelayed: counts.delayed,
    ...common,
    ...(FifoQueue && { FifoQueue, ContentBasedDeduplication, DeduplicationScope, FifoThroughputLimit }),
    ...(RedrivePolicy && { RedrivePolicy: JSON.stringify(RedrivePolicy) }),
  }).map(([name, value]) => [name, String(value)]);
}

export function queueOperations(broker: Broker): Record<string, Operation> {
  return {
    CreateQueue(input, { origin }) {
      const name = readInput(nameInput, input).QueueName;
      const current = broker.has(name) ? broker.get(name).settings : undefined;
      const settings = settingsFrom(input, current);
      if (current && !isDeepStrictEqual(current, settings)) {
        throw new AwsError('QueueNameExists', `The queue ${name} exists with other attributes`);
      }
      broker.configure(name, settings);
      return { QueueUrl: queueUrl(origin, name) };
    },
    GetQueueUrl(input, { origin }) {
      return { QueueUrl: queueUrl(origin, broker.get(readInput(nameInput, input).QueueName).name) };
    },
    ListQueues(input, { origin }) {
      const prefix = readInput(listInput, input).QueueNamePrefix;
      const names = broker.names().filter((name) => name.startsWith(prefix));
      return { QueueUrls: names.map((name) => queueUrl(origin, name)) };
    },
    GetQueueAttributes(input) {
      const wanted = readInput(attributeNamesInput, input).AttributeNames;
      const all = attributesOf(queueOf(broker, input));
      return {
        Attributes: Object.fromEntries(all.filter(([name]) => wanted.includes('All') || wanted.includes(name))),
      };
    },
    SetQueueAttributes(input) {
      const queue = queueOf(broker, input);
      broker.configure(queue.name, settingsFrom(input, queue.settings));
      return {};
    },
    PurgeQueue(input) {
      queueOf(broker, input).purge();
      return {};
    },
    DeleteQueue(input) {
      broker.remove(queueOf(broker, input).name);
      return {};
    },
  };
}
