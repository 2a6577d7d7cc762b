import { DeleteMessageBatchCommand, ReceiveMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { BusEvent, RecordDetail } from 'fairlead/client';

/** The queue events that arrive from the bus, until `signal` aborts. */
export async function* queueEvents(
  sqs: SQSClient,
  QueueUrl: string,
  signal: AbortSignal,
): AsyncGenerator<RecordDetail> {
  const receive = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: 20 });
  while (!signal.aborted) {
    const answer = await sqs.send(receive, { abortSignal: signal }).catch((error) => {
      if (!signal.aborted) throw error;
    });
    if (!answer?.Messages) continue;
    const Entries = answer.Messages.map(({ MessageId, ReceiptHandle }) => ({ Id: MessageId, ReceiptHandle }));
    await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
    for (const { Body = '' } of answer.Messages) {
      const event: BusEvent = JSON.parse(Body);
      if (event['detail-type'] === 'Queue Event') yield event.detail;
    }
  }
}

export function describeEvent({
  objectID,
  referenceID,
  eventChangeType,
  eventChangeDetail,
  amounts,
}: RecordDetail): string {
  const change = eventChangeType === 'ADD' ? 'added' : 'removed';
  const quota =
    Object.entries(amounts)
      .map(([type, amount]) => `${amount} ${type}`)
      .join(', ') || 'none';
  if (eventChangeDetail === 'QUEUE_APP') return `${objectID}: application ${referenceID} ${change}`;
  if (eventChangeDetail === 'QUEUE_MAX') return `${objectID}: max is now ${quota}`;
  if (eventChangeDetail === 'QUEUE_GUARANTEED') return `${objectID}: guaranteed is now ${quota}`;
  return eventChangeType === 'SET' ? `${objectID}: ${eventChangeDetail} changed` : `${objectID}: queue ${change}`;
}
