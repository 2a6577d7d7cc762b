import { App, Stack } from 'aws-cdk-lib';
import { Scheduler } from 'fairlead/cdk';

const stack = new Stack(new App(), 'Scheduling');
new Scheduler(stack, 'Scheduler').addCluster('gpus');
