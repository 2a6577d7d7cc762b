// A function thread's side of the calls that reach the imitated services by message, and not over HTTP.
import type { MessagePort } from 'node:worker_threads';
import type { DirectCall } from '../direct-calls.ts';

export interface ServiceCall {
  readonly id: number;
  /** As the `X-Amz-Target` header. */
  readonly target: string;
  readonly input: unknown;
}

export type ServiceAnswer = { readonly id: number } & (
  | { readonly output: object }
  | { readonly code: string; readonly message: string }
);

export const targetPrefixes = { DYNAMODB: 'DynamoDB_20120810', SQS: 'AmazonSQS', EVENTBRIDGE: 'AWSEvents' } as const;

/** An input as the JSON protocol has it. */
function toWire(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.length).toString('base64');
  if (value instanceof Date) return value.getTime() / 1000;
  if (Array.isArray(value)) return value.map(toWire);
  const copy: Record<string, unknown> = {};
  for (const [key, each] of Object.entries(value)) if (each !== undefined) copy[key] = toWire(each);
  return copy;
}

/** Decodes a DynamoDB output's binary values in place. */
function decodeBinary(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  const fields = value as Record<string, unknown>;
  if (typeof fields.B === 'string') fields.B = Buffer.from(fields.B, 'base64');
  else for (const key in fields) decodeBinary(fields[key]);
}

/** Gives the way to call each service that `port` leads to. */
export function callsThrough(port: MessagePort): (service: string) => DirectCall {
  const pending = new Map<number, (answer: ServiceAnswer) => void>();
  let lastId = 0;
  port.on('message', (answer: ServiceAnswer) => {
    pending.get(answer.id)?.(answer);
    pending.delete(answer.id);
  });
  return (service) => async (operation, input) => {
    const id = ++lastId;
    const target = `${targetPrefixes[service as keyof typeof targetPrefixes]}.${operation}`;
    port.postMessage({ id, target, input: toWire(input) } satisfies ServiceCall);
    const answer = await new Promise<ServiceAnswer>((resolve) => pending.set(id, resolve));
    if ('code' in answer) {
      const isRefusal = answer.code !== 'InternalFailure';
      throw Object.assign(new Error(answer.message), {
        name: answer.code,
        $fault: isRefusal ? 'client' : 'server',
        $metadata: { httpStatusCode: isRefusal ? 400 : 500 },
      });
    }
    if (service === 'DYNAMODB') decodeBinary(answer.output);
    return answer.output;
  };
}
