import {
  type AutoScalingClient,
  type AutoScalingGroup,
  DeleteAutoScalingGroupCommand,
  paginateDescribeAutoScalingGroups,
  SetDesiredCapacityCommand,
  TerminateInstanceInAutoScalingGroupCommand,
} from '@aws-sdk/client-auto-scaling';
import { type EC2Client, paginateDescribeInstances } from '@aws-sdk/client-ec2';
import type { Fleet, FleetSettings } from './model.ts';

/** What the scaler needs of Auto Scaling and EC2. */
export interface Groups {
  /** Leaves out groups that are gone or going. Launch times are looked up only for instances not in `joined`. */
  read(settings: readonly FleetSettings[], joined: ReadonlySet<string>): Promise<Fleet[]>;
  /** Also lowers the desired capacity by one, unless a replacement is wanted. */
  end(instanceId: string, options: { readonly replace: boolean }): Promise<void>;
  resize(groupName: string, desired: number): Promise<void>;
}

/** EC2 takes this many values in one filter. */
const filterValuesMax = 200;

export class AwsGroups implements Groups {
  readonly #autoScaling: AutoScalingClient;
  readonly #ec2: EC2Client;

  constructor(clients: { readonly autoScaling: AutoScalingClient; readonly ec2: EC2Client }) {
    this.#autoScaling = clients.autoScaling;
    this.#ec2 = clients.ec2;
  }

  async read(settings: readonly FleetSettings[], joined: ReadonlySet<string>): Promise<Fleet[]> {
    const groups = await this.#describe(settings.map(({ groupName }) => groupName));
    const absent = groups.flatMap(liveInstanceIds).filter((id) => !joined.has(id));
    const launchTimes = await this.#launchTimes(absent);
    return settings.flatMap((fleet) => {
      const group = groups.find(({ AutoScalingGroupName }) => AutoScalingGroupName === fleet.groupName);
      if (!group) return [];
      return {
        ...fleet,
        hostsMin: group.MinSize ?? 0,
        hostsMax: group.MaxSize ?? 0,
        desired: group.DesiredCapacity ?? 0,
        instances: liveInstanceIds(group).map((id) => ({ id, launchedAt: launchTimes.get(id) })),
      };
    });
  }

  async end(instanceId: string, { replace }: { readonly replace: boolean }): Promise<void> {
    await this.#autoScaling.send(
      new TerminateInstanceInAutoScalingGroupCommand({
        InstanceId: instanceId,
        ShouldDecrementDesiredCapacity: !replace,
      }),
    );
  }

  async resize(groupName: string, desired: number): Promise<void> {
    await this.#autoScaling.send(
      new SetDesiredCapacityCommand({ AutoScalingGroupName: groupName, DesiredCapacity: desired }),
    );
  }

  /** Deletes a group with its instances. CloudFormation alone would wait for ever on those protected from scale-in. */
  async destroy(groupName: string): Promise<void> {
    if ((await this.#describe([groupName])).length === 0) return;
    await this.#autoScaling.send(
      new DeleteAutoScalingGroupCommand({ AutoScalingGroupName: groupName, ForceDelete: true }),
    );
  }

  async #describe(names: string[]): Promise<AutoScalingGroup[]> {
    const groups: AutoScalingGroup[] = [];
    const pages = paginateDescribeAutoScalingGroups({ client: this.#autoScaling }, { AutoScalingGroupNames: names });
    for await (const page of pages) groups.push(...(page.AutoScalingGroups ?? []));
    // A group has a status only while it is being deleted.
    return groups.filter(({ Status }) => !Status);
  }

  async #launchTimes(ids: readonly string[]): Promise<Map<string, number>> {
    const times = new Map<string, number>();
    for (let start = 0; start < ids.length; start += filterValuesMax) {
      // A filter, because asking by id fails altogether if EC2 has yet to hear of one new instance.
      const Filters = [{ Name: 'instance-id', Values: ids.slice(start, start + filterValuesMax) }];
      for await (const { Reservations = [] } of paginateDescribeInstances({ client: this.#ec2 }, { Filters })) {
        for (const { InstanceId, LaunchTime } of Reservations.flatMap(({ Instances = [] }) => Instances)) {
          if (InstanceId && LaunchTime) times.set(InstanceId, LaunchTime.getTime());
        }
      }
    }
    return times;
  }
}

/** The instances that count towards the desired capacity. */
function liveInstanceIds({ Instances = [] }: AutoScalingGroup): string[] {
  return Instances.filter(({ LifecycleState = '' }) => /^(Pending|InService)/.test(LifecycleState)).flatMap(
    ({ InstanceId }) => InstanceId ?? [],
  );
}
