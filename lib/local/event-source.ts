import type { SQSRecord, SQSRecordAttributes } from 'aws-lambda';
import * as z from 'zod';
import type { LocalFunction } from './local-function.ts';
import { queueArn, region } from './names.ts';
import { type Delivery, systemAttributesOf } from './sqs/message.ts';
import type { SqsQueue } from './sqs/queue.ts';
import { visibilitySecondsMax, waitSecondsMax } from './sqs/settings.ts';

const retryDelayMsMax = 30_000;

interface Mapping {
  readonly queue: SqsQueue;
  readonly target: LocalFunction;
  readonly batchSize: number;
}

const responseSchema = z
  .object({ batchItemFailures: z.array(z.object({ itemIdentifier: z.string() })).nullish() })
  .nullish();

function toRecord(delivery: Delivery, queue: SqsQueue): SQSRecord {
  const attributes = Object.entries(delivery.attributes ?? {}).map(([name, value]) => [
    name,
    { dataType: value.DataType, stringValue: value.StringValue, binaryValue: value.BinaryValue },
  ]);
  return {
    messageId: delivery.id,
    receiptHandle: delivery.receiptHandle,
    body: delivery.body,
    attributes: systemAttributesOf(delivery) as unknown as SQSRecordAttributes,
    messageAttributes: Object.fromEntries(attributes),
    md5OfBody: delivery.md5,
    eventSource: 'aws:sqs',
    eventSourceARN: queueArn(queue.name),
    awsRegion: region,
  };
}

/** As in Lambda, a response that cannot be understood fails the whole batch. */
function failuresIn(response: unknown, batch: Delivery[]): Delivery[] {
  return (responseSchema.parse(response)?.batchItemFailures ?? []).map(({ itemIdentifier }) => {
    const failed = batch.find(({ id }) => id === itemIdentifier);
    if (!failed) throw new Error(`a function reported the failure of an unknown message, ${itemIdentifier}`);
    return failed;
  });
}

/** One poller of an event source mapping with ReportBatchItemFailures. It ends when `signal` aborts. */
export async function poll(
  { queue, target, batchSize }: Mapping,
  signal: AbortSignal,
  report: (error: unknown) => void,
): Promise<void> {
  // The function's timeout ends every invocation and a restart frees every message, so nothing need expire.
  const options = {
    count: batchSize,
    waitMs: waitSecondsMax * 1000,
    visibilityMs: visibilitySecondsMax * 1000,
    signal,
  };
  while (!signal.aborted) {
    const batch = await queue.receive(options);
    if (batch.length === 0) continue;
    const failed = await target
      .invoke({ Records: batch.map((delivery) => toRecord(delivery, queue)) })
      .then((response) => failuresIn(response, batch))
      .catch((error) => {
        report(error);
        return batch;
      });
    for (const delivery of batch) {
      // AWS would wait out the visibility timeout, minutes, which nobody wants at a terminal.
      if (failed.includes(delivery)) queue.retry(delivery, Math.min(delivery.receiveCount * 1000, retryDelayMsMax));
      else queue.delete(delivery.receiptHandle);
    }
  }
}
