import { Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';

/** A mistake in a construct's props. The message begins with the construct's path. */
export class PropsError extends Error {
  override readonly name = 'PropsError';

  constructor(scope: Construct, message: string) {
    super(`${scope.node.path}: ${message}`);
  }
}

export function checkWholeNumber(
  scope: Construct,
  name: string,
  value: number,
  range: { readonly min: number; readonly max: number },
): number {
  if (Token.isUnresolved(value) || (Number.isInteger(value) && value >= range.min && value <= range.max)) return value;
  throw new PropsError(scope, `${name} is ${value}, but must be a whole number from ${range.min} to ${range.max}`);
}
