// Under `fairlead dev` the imitated services live in the functions' own process. Signing, HTTP and JSON would take
// most of its processor time, so a client hands its commands straight over. On AWS nothing here has any effect.
import type { MiddlewareStack } from '@smithy/types';
import type { Environment } from './environment.ts';

/** Gives the command's output, or rejects with an error that has the name which the SDK would give it. */
export type DirectCall = (operation: string, input: object) => Promise<object>;

/** Under this key, an environment may have a `DirectCall` for each endpoint that needs no network. */
export const directCalls: unique symbol = Symbol.for('fairlead.directCalls');

type WithDirectCalls = Environment & { readonly [directCalls]?: (service: string) => DirectCall | undefined };

/** `service` is as in `AWS_ENDPOINT_URL_SQS`. */
export function withDirectCalls<Input extends object, Output extends object, Client>(
  client: Client & {
    readonly middlewareStack: MiddlewareStack<Input, Output>;
    readonly config: { cacheMiddleware?: boolean };
  },
  environment: WithDirectCalls,
  service: string,
): Client {
  const call = environment[directCalls]?.(service);
  if (!call) return client;
  // Or each call would first put together all the steps that it is about to skip.
  client.config.cacheMiddleware = true;
  client.middlewareStack.add(
    (_next, { commandName = '' }) =>
      async ({ input }) => ({
        output: (await call(commandName.replace(/Command$/, ''), input)) as Output,
        response: undefined,
      }),
    { step: 'initialize', priority: 'high' },
  );
  return client;
}
