import { fromProcessEnvironment } from './support/lambda.ts';
import { type LaneHandler, laneHandler } from './support/lane-handler.ts';
import type { Environment, Substitutes } from './support/runtime.ts';

/** Registers clusters and updates their configuration. */
export function createHandler(environment: Environment, substitutes?: Substitutes): LaneHandler {
  return laneHandler('infra', environment, substitutes);
}

export const handler: LaneHandler = fromProcessEnvironment(createHandler);
