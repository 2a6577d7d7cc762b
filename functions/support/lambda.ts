import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import type { Runtime } from '../../lib/service/runtime.ts';
import type { Environment } from './runtime.ts';

export type Handler<Event, Result> = (event: Event, context: Context) => Promise<Result>;

/** Time enough to finish a slice, release a lease and send a wake. */
const closingMs = 10_000;

/** Wraps `serve` in middy. It is told the time at which to stop taking on work. */
export function lambdaHandler<Event, Result>(
  runtime: Runtime,
  serve: (event: Event, stopAt: number) => Promise<Result>,
): Handler<Event, Result> {
  // Middy's early timeout would return while a commit is under way. The services watch the clock themselves.
  return middy<Event, Result>({ timeoutEarlyInMillis: 0 })
    .onError(({ error, context }) => {
      runtime.telemetry.error('The invocation failed', { requestId: context.awsRequestId, error });
    })
    .handler((event, context) => {
      const remainingMs = context.getRemainingTimeInMillis();
      return serve(event, runtime.ports.clock.now() + remainingMs - Math.min(closingMs, remainingMs / 3));
    });
}

/** Builds the handler at its first invocation, so that importing a function's module does nothing. */
export function fromProcessEnvironment<Event, Result>(
  create: (environment: Environment) => Handler<Event, Result>,
): Handler<Event, Result> {
  let handler: Handler<Event, Result> | undefined;
  return (event, context) => {
    handler ??= create(process.env);
    return handler(event, context);
  };
}
