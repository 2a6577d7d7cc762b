import { randomUUID } from 'node:crypto';
import type * as z from 'zod';
import { AwsError } from './aws-error.ts';

export interface Caller {
  /** The access key id that signed the request. Signatures are not checked. */
  readonly id: string;
  /** The address that the caller used, from which queue URLs are made. */
  readonly origin: string;
  readonly signal: AbortSignal;
}

export type Operation = (input: unknown, caller: Caller) => object | Promise<object>;

/** Clients that predate the JSON protocol know these errors by other codes, and boto3 still reports those. */
const queryCodes: Readonly<Record<string, string>> = {
  QueueDoesNotExist: 'AWS.SimpleQueueService.NonExistentQueue',
  QueueNameExists: 'QueueAlreadyExists',
  MessageNotInflight: 'AWS.SimpleQueueService.MessageNotInflight',
  UnsupportedOperation: 'AWS.SimpleQueueService.UnsupportedOperation',
  EmptyBatchRequest: 'AWS.SimpleQueueService.EmptyBatchRequest',
  TooManyEntriesInBatchRequest: 'AWS.SimpleQueueService.TooManyEntriesInBatchRequest',
  BatchEntryIdsNotDistinct: 'AWS.SimpleQueueService.BatchEntryIdsNotDistinct',
  BatchRequestTooLong: 'AWS.SimpleQueueService.BatchRequestTooLong',
  InvalidBatchEntryId: 'AWS.SimpleQueueService.InvalidBatchEntryId',
};

export function readInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  code = 'InvalidParameterValue',
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 3)
    .map(({ path, message }) => `${path.join('.') || 'request'}: ${message}`);
  throw new AwsError(code, problems.join('; '));
}

export function accessKeyOf(authorization: string | null | undefined): string | undefined {
  return /Credential=([^/]+)\//.exec(authorization ?? '')?.[1];
}

/** Answers a call in AWS's JSON protocol. Operations are keyed by the whole `X-Amz-Target` header. */
export async function answerAwsCall(request: Request, operations: ReadonlyMap<string, Operation>): Promise<Response> {
  const headers = { 'content-type': 'application/x-amz-json-1.0', 'x-amzn-requestid': randomUUID() };
  try {
    const target = request.headers.get('x-amz-target');
    if (target === null) {
      throw new AwsError(
        'InvalidAction',
        'X-Amz-Target is missing: only the JSON protocol is served, so update the SDK or CLI',
      );
    }
    const operation = operations.get(target);
    if (!operation) throw new AwsError('InvalidAction', `${target} is not served locally`);
    const input: unknown = await request.json().catch(() => {
      throw new AwsError('SerializationException', 'The request body is not JSON');
    });
    const id = accessKeyOf(request.headers.get('authorization')) ?? 'anonymous';
    const output = await operation(input, { id, origin: new URL(request.url).origin, signal: request.signal });
    return new Response(JSON.stringify(output), { headers });
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    return new Response(JSON.stringify({ __type: error.code, message: error.message }), {
      status: 400,
      headers: { ...headers, 'x-amzn-query-error': `${queryCodes[error.code] ?? error.code};Sender` },
    });
  }
}
