import { type EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { SendMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { Bus, Sqs } from '../ports.ts';

export function awsSqs(client: SQSClient): Sqs {
  return {
    async send(QueueUrl, { body, fifo, delaySeconds, attributes }) {
      const typed = Object.entries(attributes ?? {}).map(([name, StringValue]) => [
        name,
        { DataType: 'String', StringValue },
      ]);
      await client.send(
        new SendMessageCommand({
          QueueUrl,
          MessageBody: body,
          MessageGroupId: fifo?.group,
          MessageDeduplicationId: fifo?.deduplicationId,
          DelaySeconds: delaySeconds,
          MessageAttributes: attributes && Object.fromEntries(typed),
        }),
      );
    },
  };
}

export function awsBus(client: EventBridgeClient, EventBusName: string): Bus {
  return {
    async put(events) {
      const Entries = events.map(({ detailType, detail }) => ({
        EventBusName,
        Source: 'fairlead',
        DetailType: detailType,
        Detail: detail,
      }));
      const results = (await client.send(new PutEventsCommand({ Entries }))).Entries;
      return {
        failed: events.flatMap((event, index) => {
          const result = results?.[index];
          return result?.EventId ? [] : [{ event, code: result?.ErrorCode ?? 'NoResult' }];
        }),
      };
    },
  };
}
