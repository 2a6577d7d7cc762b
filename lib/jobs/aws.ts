import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SQSClient } from '@aws-sdk/client-sqs';
import { RequestSender } from '../client/index.ts';
import { type Environment, required } from './controller/settings.ts';
import { Table } from './store/table.ts';

const requestHandler = { connectionTimeout: 2000, requestTimeout: 10_000, throwOnRequestTimeout: true };

interface ClientSettings {
  readonly region?: string;
  readonly requestHandler: typeof requestHandler;
  readonly endpoint?: string;
  readonly credentials?: { readonly accessKeyId: string; readonly secretAccessKey: string };
}

/** The SDK reads `process.env` by itself, but a local function is given an environment of its own. */
export function clientSettings(environment: Environment, service: string): ClientSettings {
  const endpoint = environment[`AWS_ENDPOINT_URL_${service}`];
  const {
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: accessKeyId = '',
    AWS_SECRET_ACCESS_KEY: secretAccessKey = '',
  } = environment;
  return { region, requestHandler, ...(endpoint && { endpoint, credentials: { accessKeyId, secretAccessKey } }) };
}

/** The controller's table and the scheduler's lanes, as the environment names them. */
export function connectToAws(environment: Environment): { table: Table; sender: RequestSender; sqs: SQSClient } {
  const dynamodb = new DynamoDBClient(clientSettings(environment, 'DYNAMODB'));
  const sqs = new SQSClient(clientSettings(environment, 'SQS'));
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
