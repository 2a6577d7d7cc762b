import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { SQSClient } from '@aws-sdk/client-sqs';
import type { Ports } from '../ports.ts';
import { awsBus, awsSqs } from './messaging.ts';
import { dynamoTable } from './table.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

/** The SDK reads only `process.env`, and several functions with their own environments may share a process. */
function clientOptions(environment: Environment, service: string) {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = environment;
  return {
    region: environment.AWS_REGION,
    endpoint: environment[`AWS_ENDPOINT_URL_${service}`] ?? environment.AWS_ENDPOINT_URL,
    ...(accessKeyId &&
      secretAccessKey && {
        credentials: { accessKeyId, secretAccessKey, sessionToken: environment.AWS_SESSION_TOKEN },
      }),
    // Left to itself the SDK waits for ever, and only warns when a timeout passes.
    requestHandler: { connectionTimeout: 5000, requestTimeout: 5000, throwOnRequestTimeout: true },
  };
}

export function awsPorts(environment: Environment, names: { readonly table: string; readonly bus: string }): Ports {
  return {
    table: dynamoTable(new DynamoDBClient(clientOptions(environment, 'DYNAMODB')), names.table),
    sqs: awsSqs(new SQSClient({ ...clientOptions(environment, 'SQS'), useQueueUrlAsEndpoint: false })),
    bus: awsBus(new EventBridgeClient(clientOptions(environment, 'EVENTBRIDGE')), names.bus),
    clock: { now: Date.now, sleep: (ms) => setTimeout(ms) },
    newId: () => randomBytes(12).toString('base64url'),
  };
}
