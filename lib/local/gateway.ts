import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { limits } from '../protocol/limits.ts';
import { answerAwsCall, type Operation } from './aws-protocol.ts';
import { crossSiteReason } from './same-site.ts';

export type Route = readonly [pattern: string, answer: (request: Request) => Response | Promise<Response>];

function problem(status: number, message: string): Response {
  return Response.json({ status_code: status, message, description: message }, { status });
}

/** Everything on the stack's one port. */
export function createGateway(
  operations: ReadonlyMap<string, Operation>,
  routes: readonly Route[],
  report: (error: unknown) => void,
): Hono {
  const app = new Hono();
  app.use(async (context, next) => {
    const reason = crossSiteReason(context.req.raw);
    return reason === undefined ? next() : problem(403, reason);
  });
  app.use(
    bodyLimit({
      maxSize: limits.localRequestBytes,
      onError: () => problem(413, `the request is over ${limits.localRequestBytes} bytes`),
    }),
  );
  // Some clients post to the queue's URL rather than to the endpoint.
  app.on('POST', ['/', '/:account{\\d{12}}/:queue'], (context) => answerAwsCall(context.req.raw, operations));
  for (const [pattern, answer] of routes) app.all(pattern, (context) => answer(context.req.raw));
  app.notFound(() => problem(404, 'there is nothing at this path'));
  app.onError((error, context) => {
    if (!context.req.raw.signal.aborted) report(error);
    return problem(500, 'the request failed; the output of fairlead dev has the cause');
  });
  return app;
}
