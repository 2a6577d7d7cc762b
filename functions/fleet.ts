import { Logger } from '@aws-lambda-powertools/logger';
import { AutoScalingClient } from '@aws-sdk/client-auto-scaling';
import type { CdkCustomResourceEvent, CdkCustomResourceResponse, SQSEvent } from 'aws-lambda';
import { RestReader } from '../lib/client/index.ts';
import { clientOptions, type Environment, required } from '../lib/environment.ts';
import { connectToAws, timeouts } from '../lib/jobs/aws.ts';
import { storedAbsences } from '../lib/jobs/fleet/absences.ts';
import { AwsGroups } from '../lib/jobs/fleet/groups.ts';
import type { FleetSettings } from '../lib/jobs/fleet/model.ts';
import { scaleFleets } from '../lib/jobs/fleet/scale.ts';
import { openHosts } from '../lib/jobs/open-hosts.ts';
import { fromProcessEnvironment, type Handler } from './support/lambda.ts';

type FleetEvent = SQSEvent | CdkCustomResourceEvent<{ readonly groupName: string }>;
type FleetHandler = Handler<FleetEvent, CdkCustomResourceResponse | undefined>;

/** Sizes the fleets once for any batch of triggers, and removes a fleet's group when CloudFormation deletes it. */
export function createHandler(environment: Environment): FleetHandler {
  const logger = new Logger({ serviceName: 'fairlead-fleet' });
  const settings: FleetSettings[] = JSON.parse(required(environment, 'FAIRLEAD_FLEETS'));
  const autoScaling = new AutoScalingClient(clientOptions(environment, 'AUTO_SCALING', timeouts));
  const groups = new AwsGroups(autoScaling);
  const scheduler = new RestReader({
    apiUrl: required(environment, 'FAIRLEAD_API_URL'),
    rmID: 'jobs',
    signAs: autoScaling,
  });
  const ports = {
    groups,
    scheduler,
    hosts: openHosts(environment),
    absences: storedAbsences(connectToAws(environment).table),
  };

  return async (event) => {
    if ('RequestType' in event) {
      const { groupName } = event.ResourceProperties;
      if (event.RequestType !== 'Delete') return { PhysicalResourceId: groupName };
      await groups.destroy(groupName);
      return { PhysicalResourceId: event.PhysicalResourceId };
    }
    for (const plan of await scaleFleets(ports, settings, Date.now())) logger.info('Changed a fleet', { ...plan });
    return undefined;
  };
}

export const handler: FleetHandler = fromProcessEnvironment(createHandler);
