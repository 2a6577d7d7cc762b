import type { Lane } from '../../protocol/values.ts';
import { messageBytesMax } from '../../store/ports.ts';
import type { Runtime } from '../runtime.ts';

export interface DeadLetter {
  readonly messageID: string;
  /** As it was received. */
  readonly body: string;
  readonly reason: string;
  readonly lane: Lane;
  /** Absent if the message's group is no rmID. */
  readonly rmID?: string;
  /** The epoch that the request was judged to belong to, which a redrive is to keep. */
  readonly epoch?: number;
  /** The sender had no right to speak for the cluster, so a redrive would lend it the operator's. */
  readonly untrusted?: boolean;
}

const reasonLengthMax = 1000;
/** SQS counts attributes, with their names and types, towards the size of a message. */
const attributeOverheadBytes = 200;
const refusedBySqs = /[^\t\n\r\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu;

export async function sendDeadLetter({ ports, settings, telemetry }: Runtime, letter: DeadLetter): Promise<void> {
  const { messageID, body, lane, rmID, epoch, untrusted } = letter;
  const reason = letter.reason.slice(0, reasonLengthMax).replace(refusedBySqs, '\uFFFD');
  const attributes = {
    reason,
    lane,
    ...(rmID !== undefined && { rmID }),
    ...(epoch ? { epoch: String(epoch) } : {}),
    ...(untrusted && { untrusted: 'true' }),
  };
  const fits = Buffer.byteLength(body) + Buffer.byteLength(reason) + attributeOverheadBytes <= messageBytesMax;
  await ports.sqs.send(settings.deadLetterQueueUrl, {
    body,
    // A group of its own, or a reader would be shown nothing beyond the first ten letters.
    fifo: { group: messageID, deduplicationId: messageID },
    ...(fits && { attributes }),
  });
  telemetry.warn('A request went to the dead-letter queue', { rmID, lane, messageID, reason });
  // Every new dimension value is a metric to pay for, so strangers get none of their own.
  telemetry.measure(untrusted ? undefined : rmID, { DeadLetters: 1 });
}
