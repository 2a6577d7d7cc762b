import { handle } from 'hono/aws-lambda';
import { type Environment, required } from '../lib/environment.ts';
import { createJobApi } from '../lib/jobs/api/app.ts';
import { openController } from '../lib/jobs/open-controller.ts';

type Handler = ReturnType<typeof handle>;

/** The job API, behind a function URL with IAM authentication. */
export function createHandler(environment: Environment): Handler {
  const trust = {
    account: required(environment, 'FAIRLEAD_JOBS_ACCOUNT'),
    agentRoleIds: environment.FAIRLEAD_JOBS_AGENT_ROLE_IDS?.split(',') ?? [],
  };
  return handle(createJobApi(openController(environment), trust));
}

let deployed: Handler | undefined;

export const handler: Handler = (event, context) => {
  deployed ??= createHandler(process.env);
  return deployed(event, context);
};
