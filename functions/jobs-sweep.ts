import type { Environment } from '../lib/environment.ts';
import { sweep } from '../lib/jobs/controller/sweep.ts';
import { openController } from '../lib/jobs/open-controller.ts';

type Handler = () => Promise<void>;

/** Runs every minute. Two at once do no harm. */
export function createHandler(environment: Environment): Handler {
  const controller = openController(environment);
  return () => sweep(controller);
}

export const handler: Handler = () => createHandler(process.env)();
