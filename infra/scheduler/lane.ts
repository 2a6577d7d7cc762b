import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import type * as sqs from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { BundledFunction, type BundledFunctionProps } from '../support/function.ts';
import { createFifoQueue, visibilityFor } from '../support/queues.ts';

/**
 * Handlers dead-letter what they refuse by themselves. SQS cannot tell a bad request from an outage,
 * and moving good requests aside would reorder them, so its own limit is as high as it goes.
 */
const receivesMax = 1000;

export interface LaneProps extends BundledFunctionProps {
  readonly deadLetterQueue: sqs.IQueue;
}

/** A request queue and the function that applies its requests. */
export class Lane extends Construct {
  readonly queue: sqs.Queue;
  readonly handler: BundledFunction;

  constructor(scope: Construct, id: string, props: LaneProps) {
    super(scope, id);
    this.queue = createFifoQueue(this, 'Queue', {
      visibilityTimeout: visibilityFor(props.timeout),
      deadLetterQueue: { queue: props.deadLetterQueue, maxReceiveCount: receivesMax },
    });
    this.handler = new BundledFunction(this, 'Handler', props);
    this.handler.function.addEventSource(new SqsEventSource(this.queue, { reportBatchItemFailures: true }));
  }
}
