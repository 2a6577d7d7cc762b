// The synthesised scaler, with the real controller and scheduler beside it and moto as Auto Scaling.
import { spawn } from 'node:child_process';
import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { Duration } from 'aws-cdk-lib';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { beforeAll, describe, expect, it } from 'vitest';
import { Fleet, Jobs, Scheduler } from '../../../infra/index.ts';
import { createApiFetch } from '../../../lib/client/index.ts';
import { AwsGroups } from '../../../lib/jobs/fleet/groups.ts';
import { packagePath } from '../../../lib/package-root.ts';
import { tool } from '../../../scripts/tools.mjs';
import { deployLocally } from '../../infra/support/local-deployment.ts';
import { aRole, newStack, resourceOf, smallHosts } from '../../infra/support/stacks.ts';
import { cleanUpLater } from '../../support/cleanup.ts';
import { spawnNode } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { localSqs } from '../../support/sqs.ts';

let endpoint;
let autoScaling;

beforeAll(async () => {
  const moto = spawn(tool('moto'), ['--host', '127.0.0.1', '--port', '0'], { stdio: ['ignore', 'ignore', 'pipe'] });
  cleanUpLater(() => moto.kill());
  let log = '';
  moto.stderr.on('data', (text) => {
    log += text;
  });
  endpoint = await eventually(() => /http:\/\/127\.0\.0\.1:[1-9]\d*/.exec(log)[0]);
  const settings = { endpoint, region: 'us-east-1', credentials: { accessKeyId: 'test', secretAccessKey: 'test' } };
  autoScaling = new AutoScaling(settings);
  // The image is one that moto knows.
  await autoScaling.createLaunchConfiguration({
    LaunchConfigurationName: 'hosts',
    ImageId: 'ami-12c6146b',
    InstanceType: 'm5.large',
  });
});

function createGroup(AutoScalingGroupName, DesiredCapacity) {
  return autoScaling.createAutoScalingGroup({
    AutoScalingGroupName,
    DesiredCapacity,
    MinSize: 0,
    MaxSize: 4,
    AvailabilityZones: ['us-east-1a'],
    LaunchConfigurationName: 'hosts',
    NewInstancesProtectedFromScaleIn: true,
  });
}

async function instancesOf(name) {
  const [group] = (await autoScaling.describeAutoScalingGroups({ AutoScalingGroupNames: [name] })).AutoScalingGroups;
  return group?.Instances.map(({ InstanceId }) => InstanceId);
}

describe('the calls', () => {
  const groups = () => new AwsGroups(autoScaling);
  const read = async (groupName) => (await groups().read([{ groupName }]))[0];

  it('reads and resizes a group, and leaves out one that is gone', async () => {
    await createGroup('read', 1);
    await groups().resize('read', 2);
    const instances = [expect.stringMatching(/^i-/), expect.stringMatching(/^i-/)];
    expect(await read('read')).toEqual({ groupName: 'read', hostsMin: 0, hostsMax: 4, desired: 2, instances });
    expect(await read('missing')).toBeUndefined();
  });

  it('ends the very instance that it names, with or without a replacement', async () => {
    await createGroup('end', 3);
    const [first, second, third] = await instancesOf('end');
    await groups().end(second, { replace: false });
    expect(await read('end')).toMatchObject({ desired: 2, instances: [first, third] });
    await groups().end(first, { replace: true });
    expect(await instancesOf('end')).toEqual([third, expect.not.stringMatching(first)]);
  });

  it('deletes a group with protected instances, and can do so twice', async () => {
    await createGroup('destroy', 1);
    await groups().destroy('destroy');
    await groups().destroy('destroy');
    expect(await instancesOf('destroy')).toBeUndefined();
  });
});

it('goes from no instances to a finished gang and back to none', async () => {
  const stack = newStack();
  const jobs = new Jobs(stack, 'Jobs', { scheduler: new Scheduler(stack, 'Scheduler') });
  jobs.grantRun(aRole(stack, 'User'));
  new Fleet(stack, 'Fleet', { jobs, vpc: new Vpc(stack, 'Vpc'), ...smallHosts, idleTimeout: Duration.seconds(0) });
  const assembly = stack.node.root.synth();
  const { template } = assembly.getStackByName(stack.stackName);
  const group = resourceOf(template, 'AWS::AutoScaling::AutoScalingGroup').id;
  await createGroup(group, 0);
  const environment = { AWS_ENDPOINT_URL_AUTO_SCALING: endpoint };
  const deployment = await deployLocally({ template, outdir: assembly.directory }, { environment });
  const scaler = deployment.functionAt('JobsScalerHandler');
  const scale = async () => {
    await scaler.invoke({ Records: [] });
    return instancesOf(group);
  };
  expect(await scale()).toEqual([]);

  const { apiUrl } = JSON.parse(deployment.output('fairlead:jobs'));
  const user = await deployment.assume('User');
  const call = createApiFetch(apiUrl, localSqs(user.AWS_ENDPOINT_URL_SQS, user.AWS_ACCESS_KEY_ID));
  const body = JSON.stringify({
    token: 'fleet-check',
    command: ['true'],
    resources: { vcore: 1000 },
    count: 3,
    gang: true,
  });
  const headers = { 'content-type': 'application/json' };
  const { id } = await (await call('/jobs/v1/jobs', { method: 'POST', headers, body })).json();
  await eventually(async () => expect(await scale()).toHaveLength(2));

  // moto boots nothing, so each instance's agent is started here, one at a time. The group must not grow meanwhile.
  const instances = await scale();
  for (const instance of instances) {
    expect(await scale()).toEqual(instances);
    const args = [
      'agent',
      '--url',
      apiUrl,
      '--address',
      '127.0.0.1',
      '--resource',
      'vcore=2',
      '--resource',
      'memory=7Gi',
    ];
    const env = await deployment.assume('FleetRole', instance);
    await spawnNode([packagePath('dist/agent/fairlead.mjs'), ...args], { env }).waitFor(/joined as/);
  }
  await eventually(async () => expect((await (await call(`/jobs/v1/jobs/${id}`)).json()).state).toBe('succeeded'));
  await eventually(async () => expect(await scale()).toEqual([]));
  expect(await (await call('/jobs/v1/hosts')).json()).toMatchObject([{ state: 'drained' }, { state: 'drained' }]);
  expect([...deployment.denied]).toEqual([]);

  const teardown = { RequestType: 'Delete', PhysicalResourceId: group, ResourceProperties: { groupName: group } };
  expect(await scaler.invoke(teardown)).toEqual({ PhysicalResourceId: group });
  expect(await instancesOf(group)).toBeUndefined();
});
