// Prints the events that a rule delivers to the SQS queue at EVENTS_QUEUE_URL.
import { DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import type { BusEvent } from 'fairlead/client';

const QueueUrl = process.env.EVENTS_QUEUE_URL;
const sqs = new SQSClient();
const seen = new Set<string>();
const seenMax = 100_000;
const latestDemand = new Map<string, number>();

for (;;) {
  const receive = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: 20 });
  for (const { Body = '', ReceiptHandle } of (await sqs.send(receive)).Messages ?? []) {
    const event: BusEvent = JSON.parse(Body);
    if (isNew(event)) for (const line of describe(event)) console.log(`${event.detail.rmID}: ${line}`);
    await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
  }
}

/** EventBridge may deliver an event twice. A consumer that bills would keep these keys in its database. */
function isNew({ detail: { rmID, incarnation, sequence } }: BusEvent): boolean {
  const key = `${rmID} ${incarnation} ${sequence}`;
  if (seen.has(key)) return false;
  seen.add(key);
  const [oldest] = seen;
  if (oldest && seen.size > seenMax) seen.delete(oldest);
  return true;
}

function describe({ 'detail-type': type, detail }: BusEvent): string[] {
  switch (type) {
    case 'Queue Event':
      return [[detail.objectID, detail.eventChangeType, detail.eventChangeDetail, detail.referenceID].join(' ').trim()];
    case 'Allocations Finished':
      return detail.allocations.map((done) => `${done.user} ran ${done.allocationKey} for ${done.end - done.start} ms`);
    case 'Demand Changed': {
      // Each demand replaces the one before, so one that arrives late is dropped.
      const key = `${detail.rmID} ${detail.incarnation} ${detail.partition}`;
      if (detail.sequence < (latestDemand.get(key) ?? 0)) return [];
      latestDemand.set(key, detail.sequence);
      return detail.shapes.map(({ count, resource }) => `wanted: ${count} of ${JSON.stringify(resource)}`);
    }
    default:
      return [];
  }
}
