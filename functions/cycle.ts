import type { SQSEvent, SQSRecord } from 'aws-lambda';
import { CycleService } from '../lib/service/cycle-service.ts';
import { readWake, type Wake } from '../lib/service/wakes.ts';
import { fromProcessEnvironment, type Handler, lambdaHandler } from './support/lambda.ts';
import { createRuntime, type Environment, type Substitutes } from './support/runtime.ts';

/** An event without records is the schedule's. */
type CycleEvent = Partial<SQSEvent> | null | undefined;

function toWake({ body, attributes }: SQSRecord): Wake {
  return { ...readWake(body), redelivered: Number(attributes.ApproximateReceiveCount) > 1 };
}

/** Schedules, fires timers and publishes events. */
export function createHandler(environment: Environment, substitutes?: Substitutes): Handler<CycleEvent, void> {
  const runtime = createRuntime('cycle', environment, substitutes);
  const service = new CycleService(runtime);
  return lambdaHandler(runtime, (event: CycleEvent, stopAt) =>
    event?.Records ? service.wake(event.Records.map(toWake), stopAt) : service.sweep(stopAt),
  );
}

export const handler: Handler<CycleEvent, void> = fromProcessEnvironment(createHandler);
