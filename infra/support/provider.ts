import { Validations } from 'aws-cdk-lib';
import type * as logs from 'aws-cdk-lib/aws-logs';
import { Provider } from 'aws-cdk-lib/custom-resources';
import type { Construct } from 'constructs';
import { type BundledFunction, LoggingRole } from './function.ts';

/** Lets a function answer for custom resources. The CDK's part gets a bounded log and a narrow role, like ours. */
export function createProvider(scope: Construct, handler: BundledFunction, logRetention: logs.RetentionDays): Provider {
  const { role, logGroup } = new LoggingRole(scope, 'ProviderAccess', { logRetention });
  const provider = new Provider(scope, 'Provider', {
    onEventHandler: handler.function,
    frameworkOnEventRole: role,
    logGroup,
  });
  Validations.of(role).acknowledge({
    id: 'AwsSolutions-IAM5',
    reason: "The wildcard is the CDK's own, and covers the versions of one function.",
  });
  Validations.of(provider).acknowledge({ id: 'AwsSolutions-L1', reason: 'The CDK chooses this runtime.' });
  return provider;
}
