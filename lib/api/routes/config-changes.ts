import type { Configuration, PartitionConfig, QueueConfig, QueueTemplate, Quota } from '../../config/model.ts';
import type { ConfigChange } from '../bodies.ts';
import { aclText, quotaTexts, ruleBody } from './config.ts';

/** Each setting by its name in `queues.yaml`, as text. An empty text is an unset one. */
type Settings = readonly (readonly [name: string, value: string])[];

interface Subject {
  readonly place: Pick<ConfigChange, 'partition' | 'queue'>;
  readonly settings: ReadonlyMap<string, string>;
}

export function changesBetween(current: Configuration, next: Configuration): ConfigChange[] {
  const before = subjectsOf(current);
  const after = subjectsOf(next);
  const changes: ConfigChange[] = [];
  for (const [key, { place, settings }] of after) {
    const old = before.get(key)?.settings;
    if (!old) changes.push({ ...place, change: 'added' });
    for (const setting of new Set([...(old?.keys() ?? []), ...settings.keys()])) {
      const [from, to] = [old?.get(setting) || undefined, settings.get(setting) || undefined];
      if (from !== to) changes.push({ ...place, change: 'changed', setting, from, to });
    }
  }
  for (const [key, { place }] of before) if (!after.has(key)) changes.push({ ...place, change: 'removed' });
  return changes;
}

function subjectsOf({ partitions }: Configuration): Map<string, Subject> {
  const subjects = new Map<string, Subject>();
  const add = (place: Subject['place'], settings: Settings): void => {
    subjects.set(JSON.stringify(place), { place, settings: new Map(settings) });
  };
  const addQueue = (partition: string, path: string, queue: QueueConfig): void => {
    add({ partition, queue: path }, queueSettings(queue));
    for (const child of queue.children) addQueue(partition, `${path}.${child.name}`, child);
  };
  for (const partition of partitions) {
    add({ partition: partition.name }, partitionSettings(partition));
    addQueue(partition.name, partition.root.name, partition.root);
  }
  return subjects;
}

function partitionSettings(partition: PartitionConfig): Settings {
  return [
    ['preemption.enabled', String(partition.preemptionEnabled)],
    ['preemption.quotapreemptionenabled', String(partition.quotaPreemptionEnabled)],
    ['nodesortpolicy.type', partition.nodeSortPolicy],
    ['nodesortpolicy.resourceweights', pairs(partition.resourceWeights)],
    ['placementrules', JSON.stringify(partition.placementRules.map(ruleBody))],
  ];
}

function queueSettings(queue: QueueConfig): Settings {
  const template = queue.childTemplate ? templateSettings(queue.childTemplate) : [];
  const limits = queue.limits.flatMap(({ users, groups, maxResources, maxApplications }) => {
    const limit = [quotaText(maxResources), maxApplications ? `maxapplications=${maxApplications}` : ''];
    const names = [...users.map((user) => `user ${user}`), ...groups.map((group) => `group ${group}`)];
    return names.map((name) => [`limit of ${name}`, limit.join(' ').trim()] as const);
  });
  const limitedGroups = queue.limits.flatMap(({ groups }) => groups);
  return [
    ['parent', queue.isParent ? 'true' : ''],
    ['submitacl', aclText(queue.submitAcl)],
    ['adminacl', aclText(queue.adminAcl)],
    ...templateSettings(queue),
    ...template.map(([name, value]) => [`childtemplate.${name}`, value] as const),
    ...limits,
    // A user in several groups is charged to the first.
    ['order of group limits', limitedGroups.length > 1 ? limitedGroups.join(',') : ''],
  ];
}

function templateSettings({ max, guaranteed, maxApplications, properties }: QueueTemplate): Settings {
  return [
    ['max', quotaText(max)],
    ['guaranteed', quotaText(guaranteed)],
    ['maxapplications', maxApplications ? String(maxApplications) : ''],
    ...Object.entries(properties).map(([key, value]) => [`properties.${key}`, value] as const),
  ];
}

function quotaText(quota: Quota | undefined): string {
  return pairs(quotaTexts(quota));
}

function pairs(map: Readonly<Record<string, string | number>>): string {
  return Object.entries(map)
    .map(([key, value]) => `${key}=${value}`)
    .sort()
    .join(' ');
}
