import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { AwsError } from './aws-error.ts';
import { type Operation, readInput } from './aws-protocol.ts';
import { account, region } from './names.ts';
import type { SqsQueue } from './sqs/queue.ts';

const requestBytesMax = 1_048_575;
const timeBytes = 14;

const entrySchema = z.object({
  Source: z.string().default(''),
  DetailType: z.string().max(128).default(''),
  Detail: z.string().default(''),
  Resources: z.array(z.string()).default([]),
  Time: z.number().min(0).max(1e11).optional(),
});
const inputSchema = z.object({ Entries: z.array(entrySchema).min(1).max(10) });

type Entry = z.output<typeof entrySchema>;

function bytesOf({ Source, DetailType, Detail, Resources, Time }: Entry): number {
  return Buffer.byteLength([Source, DetailType, Detail, ...Resources].join('')) + (Time === undefined ? 0 : timeBytes);
}

function isJsonObject(text: string): boolean {
  try {
    return JSON.parse(text) !== null && text.trimStart().startsWith('{');
  } catch {
    return false;
  }
}

function deliver(entry: Entry, target: SqsQueue): string {
  if (!entry.Source || !entry.DetailType || !entry.Detail) {
    throw new AwsError('InvalidArgument', 'Source, DetailType and Detail are required');
  }
  if (!isJsonObject(entry.Detail)) throw new AwsError('MalformedDetail', 'Detail must be a JSON object');
  const id = randomUUID();
  const head = JSON.stringify({
    version: '0',
    id,
    'detail-type': entry.DetailType,
    source: entry.Source,
    account,
    time: new Date(entry.Time === undefined ? Date.now() : entry.Time * 1000).toISOString().replace(/\.\d+/, ''),
    region,
    resources: entry.Resources,
  });
  // The detail is spliced in as text, since parsing it would round 64-bit integers.
  const event = `${head.slice(0, -1)},"detail":${entry.Detail}}`;
  const body = event.replace(/[\ufffe\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16)}`);
  target.send({ body, senderId: 'events.amazonaws.com' });
  return id;
}

/** A bus with a single rule, which sends every event to `target`. */
export function putEvents(target: SqsQueue): Operation {
  return (input) => {
    const entries = readInput(inputSchema, input, 'ValidationException').Entries;
    const bytes = entries.reduce((sum, entry) => sum + bytesOf(entry), 0);
    if (bytes > requestBytesMax) {
      throw new AwsError('ValidationException', `Entries: ${bytes} bytes is over the limit of ${requestBytesMax}`);
    }
    const results = entries.map((entry) => {
      try {
        return { EventId: deliver(entry, target) };
      } catch (error) {
        if (!(error instanceof AwsError)) throw error;
        return { ErrorCode: error.code, ErrorMessage: error.message };
      }
    });
    return { FailedEntryCount: results.filter((result) => result.ErrorCode).length, Entries: results };
  };
}
