import { createHash } from 'node:crypto';
import * as z from 'zod';

export const attributesSchema = z
  .record(
    z.string().regex(/^[\w.-]{1,256}$/),
    z
      .object({
        DataType: z.string().regex(/^(String|Number|Binary)(\..+)?$/),
        StringValue: z.string().min(1).optional(),
        BinaryValue: z.base64().min(1).optional(),
      })
      .refine(
        (value) => (value.DataType.startsWith('Binary') ? value.BinaryValue : value.StringValue) !== undefined,
        'needs a value of its DataType',
      ),
  )
  .refine((attributes) => Object.keys(attributes).length <= 10, 'at most 10 attributes are allowed');

export type Attributes = z.output<typeof attributesSchema>;

/** What a sender supplies. */
export interface Draft {
  readonly body: string;
  readonly senderId: string;
  readonly attributes?: Attributes;
  readonly groupId?: string;
  readonly deduplicationId?: string;
  readonly delaySeconds?: number;
}

/** All of a stored message but its body, which stays on disk. */
export interface Envelope {
  readonly id: string;
  readonly sequence: number;
  readonly senderId: string;
  readonly sentAt: number;
  readonly availableAt: number;
  readonly bytes: number;
  readonly md5: string;
  readonly attributes?: Attributes;
  readonly groupId?: string;
  readonly deduplicationId?: string;
}

export interface Delivery extends Envelope {
  readonly body: string;
  readonly receiptHandle: string;
  readonly receiveCount: number;
  readonly firstReceivedAt: number;
}

function valueBytes({ StringValue, BinaryValue }: Attributes[string]): Buffer {
  return StringValue === undefined ? Buffer.from(BinaryValue ?? '', 'base64') : Buffer.from(StringValue);
}

export function sizeOf({ body, attributes = {} }: Pick<Draft, 'body' | 'attributes'>): number {
  return Object.entries(attributes).reduce(
    (sum, [name, value]) => sum + name.length + value.DataType.length + valueBytes(value).length,
    Buffer.byteLength(body),
  );
}

/** The checksum that some SDKs verify: names in order, each part preceded by its length. */
export function digestOf(attributes: Attributes): string {
  const hash = createHash('md5');
  const add = (bytes: Buffer) => {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(bytes.length);
    hash.update(length).update(bytes);
  };
  for (const [name, value] of Object.entries(attributes).sort(([a], [b]) => (a < b ? -1 : 1))) {
    add(Buffer.from(name));
    add(Buffer.from(value.DataType));
    hash.update(Buffer.of(value.StringValue === undefined ? 2 : 1));
    add(valueBytes(value));
  }
  return hash.digest('hex');
}

/** Above 2^64 as on AWS, so that a client which reads it as a number fails here first. */
export function sequenceNumberOf(sequence: number): string {
  return String(2n ** 64n + BigInt(sequence));
}

export function systemAttributesOf(delivery: Delivery): Record<string, string> {
  return {
    SenderId: delivery.senderId,
    SentTimestamp: String(delivery.sentAt),
    ApproximateReceiveCount: String(delivery.receiveCount),
    ApproximateFirstReceiveTimestamp: String(delivery.firstReceivedAt),
    ...(delivery.groupId !== undefined && { MessageGroupId: delivery.groupId }),
    ...(delivery.deduplicationId !== undefined && {
      MessageDeduplicationId: delivery.deduplicationId,
      SequenceNumber: sequenceNumberOf(delivery.sequence),
    }),
  };
}
