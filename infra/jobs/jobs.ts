import { Duration, Lazy, Stack } from 'aws-cdk-lib';
import type * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import type * as dynamodb from 'aws-cdk-lib/aws-dynamodb';
import type * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { Construct } from 'constructs';
import { defaultQueues } from '../../lib/jobs/default-queues.ts';
import { Cluster } from '../scheduler/cluster.ts';
import { QueueConfig } from '../scheduler/queue-config.ts';
import type { Scheduler } from '../scheduler/scheduler.ts';
import { createAlarm } from '../support/alarms.ts';
import { checkWholeNumber, PropsError } from '../support/checks.ts';
import { announce, grantDiscovery } from '../support/endpoint.ts';
import { BundledFunction } from '../support/function.ts';
import { visibilityFor } from '../support/queues.ts';
import { type RoleOptions, roleIdOf } from '../support/role-id.ts';
import { createStateTable, grantTableCalls } from '../support/table.ts';
import { runEveryMinute } from '../support/triggers.ts';

export interface JobsProps {
  /** In the same stack. Its key, removal policy, log retention and alarm topic apply here too. */
  readonly scheduler: Scheduler;
  /**
   * The queues that jobs run in. Only the partition `default` is used.
   * @default one queue, `root.default`, open to all
   */
  readonly queues?: QueueConfig;
  /**
   * How long a finished job and its output are kept, in whole days.
   * @default Duration.days(7)
   */
  readonly jobRetention?: Duration;
}

/** What a fleet needs of the controller. */
export interface JobsInternals {
  readonly scheduler: Scheduler;
  readonly environment: Readonly<Record<string, string>>;
}

const tableCalls = ['GetItem', 'Query', 'UpdateItem', 'DeleteItem', 'BatchWriteItem'];
const repliesTimeout = Duration.minutes(1);

/** The controller behind `fairlead run`: a resource manager with the `rmID` `jobs`, made of functions and a table. */
export class Jobs extends Construct {
  readonly cluster: Cluster;
  /** Holds jobs, hosts and output. */
  readonly table: dynamodb.ITable;
  /** The job API. Requests to it must be signed. */
  readonly apiUrl: string;
  readonly alarms: readonly cloudwatch.Alarm[];
  /** @internal */
  readonly internals: JobsInternals;
  private readonly functionUrl: lambda.FunctionUrl;
  private readonly agentRoleIds = new Set<string>();

  constructor(scope: Construct, id: string, props: JobsProps) {
    super(scope, id);
    const { scheduler, jobRetention = Duration.days(7) } = props;
    if (Stack.of(scheduler) !== Stack.of(this)) {
      throw new PropsError(this, "must be in its scheduler's stack, because `--stack NAME` looks for both there");
    }
    const days = checkWholeNumber(this, 'jobRetention in days', jobRetention.toDays({ integral: false }), {
      min: 1,
      max: 3650,
    });

    this.cluster = new Cluster(this, 'Cluster', {
      scheduler,
      rmID: 'jobs',
      queues: props.queues ?? QueueConfig.fromYaml(defaultQueues),
      replyVisibilityTimeout: visibilityFor(repliesTimeout),
    });
    const { encryptionKey, removalPolicy, alarmTopic: topic } = scheduler.internals;
    this.table = createStateTable(this, { encryptionKey, removalPolicy });
    this.internals = {
      scheduler,
      environment: {
        FAIRLEAD_JOBS_TABLE: this.table.tableName,
        FAIRLEAD_JOBS_RETENTION_DAYS: String(days),
        FAIRLEAD_INFRA_QUEUE_URL: scheduler.infraQueue.queueUrl,
        FAIRLEAD_NODE_QUEUE_URL: scheduler.nodeQueue.queueUrl,
        FAIRLEAD_ALLOCATION_QUEUE_URL: scheduler.allocationQueue.queueUrl,
        FAIRLEAD_API_URL: scheduler.apiUrl,
      },
    };

    const api = this.addFunction('Api', 'jobs-api', 'serves users and agents', Duration.seconds(30));
    api.addEnvironment('FAIRLEAD_JOBS_ACCOUNT', Stack.of(this).account);
    api.addEnvironment(
      'FAIRLEAD_JOBS_AGENT_ROLE_IDS',
      Lazy.string({ produce: () => [...this.agentRoleIds].join(',') }),
    );
    this.functionUrl = api.addFunctionUrl({ authType: lambda.FunctionUrlAuthType.AWS_IAM });
    this.apiUrl = this.functionUrl.url;
    announce(this, 'jobs', { apiUrl: this.apiUrl });

    const replies = this.addFunction('Replies', 'jobs-replies', "acts on the scheduler's replies", repliesTimeout);
    replies.addEventSource(new SqsEventSource(this.cluster.replyQueue, { reportBatchItemFailures: true }));

    const sweep = this.addFunction('Sweep', 'jobs-sweep', 'finds silent hosts and old jobs', Duration.minutes(2));
    runEveryMinute(this, 'Schedule', sweep);

    this.alarms = [
      createAlarm(this, 'RepliesAge', {
        alarmDescription: "Placements have waited ten minutes for the job controller. Read its Replies function's log.",
        metric: this.cluster.replyQueue.metricApproximateAgeOfOldestMessage(),
        threshold: 600,
        evaluationPeriods: 1,
        topic,
      }),
      createAlarm(this, 'SweepFailing', {
        alarmDescription: "Silent hosts are not being removed. Read the job controller's Sweep function's log.",
        metric: sweep.metricErrors(),
        threshold: 3,
        evaluationPeriods: 1,
        topic,
      }),
    ];
  }

  /** Lets a person or a program run jobs, and read and cancel its own. */
  grantRun(grantee: iam.IGrantable): iam.Grant {
    return this.functionUrl.grantInvokeUrl(grantee).combine(grantDiscovery(this, grantee));
  }

  /** Lets the role join hosts and run their tasks, and nothing else. A host takes the name of its role session. */
  grantAgent(role: iam.IRole, options: RoleOptions = {}): iam.Grant {
    this.agentRoleIds.add(roleIdOf(this, role, options));
    return this.grantRun(role);
  }

  private addFunction(id: string, bundle: string, purpose: string, timeout: Duration): lambda.Function {
    const { scheduler, environment } = this.internals;
    const { role, function: handler } = new BundledFunction(this, id, {
      bundle,
      description: `Fairlead jobs: ${purpose}`,
      memorySize: 512,
      timeout,
      environment,
      logRetention: scheduler.internals.logRetention,
    });
    grantTableCalls(this.table, role, tableCalls);
    this.cluster.grantSendRequests(role);
    scheduler.grantRead(role);
    return handler;
  }
}
