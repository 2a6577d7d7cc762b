import { describeProblems, readConfiguration } from '../config/read-configuration.ts';
import { type Deployment, deploy } from '../store/registry.ts';
import { deploymentChanged } from './lanes/infra-rules.ts';
import type { Runtime } from './runtime.ts';

/** Binds a cluster to its senders and reply queue, and has the infra handler apply a changed configuration. */
export async function deployCluster(
  { ports, settings }: Runtime,
  rmID: string,
  owner: string,
  deployment: Deployment,
): Promise<void> {
  const read = readConfiguration(deployment.config ?? '');
  if (!read.ok) throw new Error(`the configuration of ${rmID} is invalid: ${describeProblems(read.errors)}`);
  await deploy(ports, rmID, owner, deployment);
  const fifo = { group: rmID, deduplicationId: ports.newId() };
  await ports.sqs.send(settings.infraQueueUrl, { body: deploymentChanged, fifo });
}
