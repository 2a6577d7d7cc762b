import * as z from 'zod';

export const messageBytesMax = 1_048_576;
export const visibilitySecondsMax = 43_200;
export const waitSecondsMax = 20;
export const delaySecondsMax = 900;

const between = (min: number, max: number) => z.coerce.number().int().min(min).max(max);
const flag = z.union([z.boolean(), z.stringbool()]);

const redrivePolicy = z.preprocess((value, context) => {
  if (typeof value !== 'string') return value;
  try {
    return value === '' ? undefined : JSON.parse(value);
  } catch {
    context.addIssue('must be JSON');
  }
}, z.object({ deadLetterTargetArn: z.string(), maxReceiveCount: between(1, 1000) }).optional());

/** A queue's attributes, under SQS's names. Reads both the strings that clients send and its own output. */
export const settingsSchema = z.strictObject({
  FifoQueue: flag.default(false),
  ContentBasedDeduplication: flag.default(false),
  DeduplicationScope: z.enum(['queue', 'messageGroup']).default('queue'),
  FifoThroughputLimit: z.enum(['perQueue', 'perMessageGroupId']).default('perQueue'),
  DelaySeconds: between(0, delaySecondsMax).default(0),
  MaximumMessageSize: between(1024, messageBytesMax).default(messageBytesMax),
  MessageRetentionPeriod: between(60, 1_209_600).default(345_600),
  ReceiveMessageWaitTimeSeconds: between(0, waitSecondsMax).default(0),
  VisibilityTimeout: between(0, visibilitySecondsMax).default(30),
  RedrivePolicy: redrivePolicy.optional(),
});

export type Settings = z.output<typeof settingsSchema>;
