import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SQSClient } from '@aws-sdk/client-sqs';
import { RequestSender } from '../client/index.ts';
import { clientOptions, type Environment, required, type Timeouts } from '../environment.ts';
import { Table } from './store/table.ts';

export const timeouts: Timeouts = { connectionTimeout: 2000, requestTimeout: 10_000 };

/** The controller's table and the scheduler's lanes, as the environment names them. */
export function connectToAws(environment: Environment): { table: Table; sender: RequestSender; sqs: SQSClient } {
  const dynamodb = new DynamoDBClient(clientOptions(environment, 'DYNAMODB', timeouts));
  const sqs = new SQSClient(clientOptions(environment, 'SQS', timeouts));
  const sender = new RequestSender({
    sqs,
    infraQueueUrl: required(environment, 'FAIRLEAD_INFRA_QUEUE_URL'),
    nodeQueueUrl: required(environment, 'FAIRLEAD_NODE_QUEUE_URL'),
    allocationQueueUrl: required(environment, 'FAIRLEAD_ALLOCATION_QUEUE_URL'),
    // What cannot be sent now is stored, and is sent by whoever comes next.
    attemptsMax: 2,
  });
  return { table: new Table(dynamodb, required(environment, 'FAIRLEAD_JOBS_TABLE')), sender, sqs };
}
