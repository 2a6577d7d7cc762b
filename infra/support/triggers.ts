import { Duration } from 'aws-cdk-lib';
import * as events from 'aws-cdk-lib/aws-events';
import * as targets from 'aws-cdk-lib/aws-events-targets';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';

export const everyMinute: events.Schedule = events.Schedule.rate(Duration.minutes(1));

/** A failed or late run is dropped, because the next one does the same work. */
export function runEveryMinute(scope: Construct, id: string, handler: lambda.Function): void {
  const promptly = { retryAttempts: 0, maxEventAge: Duration.minutes(1) };
  handler.configureAsyncInvoke(promptly);
  new events.Rule(scope, id, { schedule: everyMinute, targets: [new targets.LambdaFunction(handler, promptly)] });
}
