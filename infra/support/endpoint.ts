import { CfnOutput, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';

/** `fairlead --stack NAME` finds a deployment by the description of this output, whatever its id comes to be. */
export function announce(scope: Construct, kind: 'scheduler' | 'jobs', addresses: Record<string, string>): void {
  new CfnOutput(scope, 'Addresses', {
    description: `fairlead:${kind}`,
    value: Stack.of(scope).toJsonString(addresses),
  });
}

/** Lets the grantee read the outputs of the stack that `scope` is in. */
export function grantDiscovery(scope: Construct, grantee: iam.IGrantable): iam.Grant {
  return iam.Grant.addToPrincipal({
    grantee,
    actions: ['cloudformation:DescribeStacks'],
    resourceArns: [Stack.of(scope).stackId],
  });
}
