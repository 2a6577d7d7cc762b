import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import type { Lane } from '../../lib/protocol/values.ts';
import { LaneService } from '../../lib/service/lanes/lane-service.ts';
import type { Delivery } from '../../lib/service/lanes/rules.ts';
import { type Handler, lambdaHandler } from './lambda.ts';
import { createRuntime, type Environment, type Substitutes } from './runtime.ts';

export type LaneHandler = Handler<SQSEvent, SQSBatchResponse>;

function toDelivery({ messageId, body, attributes }: SQSRecord): Delivery {
  return {
    messageID: messageId,
    group: attributes.MessageGroupId ?? '',
    body,
    senderID: attributes.SenderId,
    sentAt: Number(attributes.SentTimestamp),
    receiveCount: Number(attributes.ApproximateReceiveCount),
  };
}

export function laneHandler(lane: Lane, environment: Environment, substitutes?: Substitutes): LaneHandler {
  const runtime = createRuntime(lane, environment, substitutes);
  const service = new LaneService(runtime, lane);
  return lambdaHandler(runtime, async (event: SQSEvent, stopAt) => {
    const failed = await service.handle(event.Records.map(toDelivery), stopAt);
    return { batchItemFailures: failed.map((itemIdentifier) => ({ itemIdentifier })) };
  });
}
