// The inside of a worker thread that runs functions: the part that Lambda's runtime plays on AWS.
import { randomUUID } from 'node:crypto';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';
import { parentPort } from 'node:worker_threads';
import { account, region } from './names.ts';

export type Environment = Readonly<Record<string, string>>;

export interface Call {
  readonly id: number;
  readonly name: string;
  readonly code: string;
  readonly environment: Environment;
  /** Which of the function's instances is to run. Each keeps its own state, as Lambda's environments do. */
  readonly instance: number;
  readonly deadline: number;
  /** Without one, the instance is only made ready. */
  readonly event?: unknown;
}

export type Outcome = { readonly id: number } & (
  | { readonly result: unknown; readonly durationMs: number }
  | { readonly error: string }
);

type Handler = (event: unknown, context: object) => Promise<unknown>;

const handlers = new Map<string, Handler>();

async function run({ id, name, code, environment, instance, deadline, event }: Call): Promise<Outcome> {
  const module: { createHandler(environment: Environment): Handler } = await import(pathToFileURL(code).href);
  const key = `${name} ${instance}`;
  const handler = handlers.get(key) ?? module.createHandler(environment);
  handlers.set(key, handler);
  if (event === undefined) return { id, result: undefined, durationMs: 0 };
  const start = performance.now();
  const result = await handler(event, {
    functionName: name,
    functionVersion: '$LATEST',
    invokedFunctionArn: `arn:aws:lambda:${region}:${account}:function:${name}`,
    awsRequestId: randomUUID(),
    getRemainingTimeInMillis: () => deadline - Date.now(),
  });
  return { id, result, durationMs: performance.now() - start };
}

parentPort?.on('message', async (call: Call) => {
  parentPort?.postMessage(await run(call).catch((error): Outcome => ({ id: call.id, error: inspect(error) })));
});
