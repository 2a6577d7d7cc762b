import { fromProcessEnvironment } from './support/lambda.ts';
import { type LaneHandler, laneHandler } from './support/lane-handler.ts';
import type { Environment, Substitutes } from './support/runtime.ts';

/** Takes in applications, asks and releases. */
export function createHandler(environment: Environment, substitutes?: Substitutes): LaneHandler {
  return laneHandler('allocation', environment, substitutes);
}

export const handler: LaneHandler = fromProcessEnvironment(createHandler);
