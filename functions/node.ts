import { fromProcessEnvironment } from './support/lambda.ts';
import { type LaneHandler, laneHandler } from './support/lane-handler.ts';
import type { Environment, Substitutes } from './support/runtime.ts';

/** Accepts or rejects changes to nodes. */
export function createHandler(environment: Environment, substitutes?: Substitutes): LaneHandler {
  return laneHandler('node', environment, substitutes);
}

export const handler: LaneHandler = fromProcessEnvironment(createHandler);
