import { type Duration, RemovalPolicy, Validations } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import * as logs from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { packagePath } from '../../lib/package-root.ts';

export interface LoggingRoleProps {
  readonly logRetention: logs.RetentionDays;
}

/** A function's log group, and a role that may write there and nowhere else, unlike Lambda's managed policy. */
export class LoggingRole extends Construct {
  readonly logGroup: logs.LogGroup;
  readonly role: iam.Role;

  constructor(scope: Construct, id: string, props: LoggingRoleProps) {
    super(scope, id);
    this.logGroup = new logs.LogGroup(this, 'Logs', {
      retention: props.logRetention,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    this.role = new iam.Role(this, 'Role', { assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com') });
    this.logGroup.grantWrite(this.role);
  }
}

export interface BundledFunctionProps extends LoggingRoleProps {
  /** The name of its source in `functions/`. */
  readonly bundle: string;
  readonly description: string;
  readonly memorySize: number;
  readonly timeout: Duration;
  readonly environment: Readonly<Record<string, string>>;
}

/** One of the handlers that the package ships already bundled. */
export class BundledFunction extends LoggingRole {
  readonly function: lambda.Function;

  constructor(scope: Construct, id: string, props: BundledFunctionProps) {
    super(scope, id, props);
    // No reserved concurrency: conditional writes are the only guard, and small accounts cannot reserve any.
    this.function = new lambda.Function(this, 'Function', {
      description: props.description,
      code: lambda.Code.fromAsset(packagePath('dist', 'functions', props.bundle)),
      handler: 'index.handler',
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      memorySize: props.memorySize,
      timeout: props.timeout,
      role: this.role,
      logGroup: this.logGroup,
      environment: { ...props.environment },
      // Requests, wakes and replies form chains that are meant to go on; Lambda would cut them after 16 hops.
      recursiveLoop: lambda.RecursiveLoop.ALLOW,
    });
    Validations.of(this.function).acknowledge({
      id: 'AwsSolutions-L1',
      reason: 'The bundles are tested under Node 24, a long-term support release.',
    });
  }
}
