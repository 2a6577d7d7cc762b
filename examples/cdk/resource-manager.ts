import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { EventType, QueueConfig, Scheduler } from 'fairlead/cdk';

const stack = new Stack(new App(), 'Scheduling');
const scheduler = new Scheduler(stack, 'Scheduler', { eventTypes: [EventType.NODE] });
const gpus = scheduler.addCluster('gpus', {
  queues: QueueConfig.fromFile(join(import.meta.dirname, 'queues.yaml')),
});

const manager = new Role(stack, 'Manager', { assumedBy: new ServicePrincipal('ecs-tasks.amazonaws.com') });
gpus.grantResourceManager(manager);

const operator = new Role(stack, 'Operator', { assumedBy: new AccountRootPrincipal() });
scheduler.grantOperator(operator);
gpus.grantSendRequests(operator);

gpus.metricPendingAsks().createAlarm(stack, 'Backlog', { threshold: 500, evaluationPeriods: 15 });
