// Which application a pod belongs to, and who submits it.
import { z } from 'zod';
import { limits } from '../../protocol/limits.ts';
import type { StringMap } from '../../protocol/values.ts';
import { readJsonAnnotation } from './annotation.ts';
import { applicationLabels, podKeys, userPolicyName } from './names.ts';
import { namespaceTags } from './namespace-tags.ts';
import { attempt, Obstacle } from './obstacle.ts';
import type { Pod } from './pod.ts';
import type { Surroundings } from './surroundings.ts';
import { type TaskGroups, taskGroupsOf } from './task-groups.ts';

/** What decides whether two pods share an application. */
export interface ApplicationIdentity {
  readonly namespace: string;
  /** The id that the pod gives, or the one that is generated for its namespace. */
  readonly name: string;
  /** Empty if the pod names none. */
  readonly queue: string;
  readonly user: string;
  /** For a pod with task groups, the uid of its controller or else its own. Otherwise empty. */
  readonly gangOwner: string;
}

export interface PodApplication extends ApplicationIdentity {
  readonly groups: readonly string[];
  readonly namespaceTags: StringMap;
  readonly taskGroups: TaskGroups | undefined;
  /** Why the pod's `user.info` was not believed. */
  readonly doubt: string | undefined;
}

export const defaultUser = 'nobody';
const userInfoSchema = z.object({ user: z.string().nullish(), groups: z.array(z.string()).nullish() });

export const generatedName = (namespace: string): string => `yunikorn-${namespace}-autogen`;

/** Half of what the scheduler takes, which leaves room to add a namespace. */
const nameLengthMax = limits.nameLength / 2;

function nameIn({ annotations }: Pod, key: string): string | undefined {
  const name = annotations[key]?.trim();
  if (name === undefined || name.length <= nameLengthMax) return name;
  throw new Obstacle(`the annotation ${key} is longer than ${nameLengthMax} characters`);
}

function doubtAbout(pod: Pod, surroundings: Surroundings): string | undefined {
  const policy = surroundings.get('policies', userPolicyName);
  const binding = surroundings.get('policyBindings', userPolicyName);
  if (!policy || !binding) return `the admission policy ${userPolicyName} is not in force`;
  // A pod that already runs gains nothing by a false name, and was probably checked by YuniKorn's admission controller.
  const isUnchecked = !pod.nodeName && pod.createdAt < Math.max(policy.since, binding.since);
  return isUnchecked ? `the pod is older than the admission policy ${userPolicyName}` : undefined;
}

function userOf(pod: Pod, surroundings: Surroundings): Pick<PodApplication, 'user' | 'groups' | 'doubt'> {
  const text = pod.annotations[podKeys.userInfo];
  const doubt = text ? doubtAbout(pod, surroundings) : undefined;
  if (!text || doubt) return { user: defaultUser, groups: [], doubt };
  const { user, groups } = readJsonAnnotation(`the annotation ${podKeys.userInfo}`, text, userInfoSchema);
  return { user: user || defaultUser, groups: groups ?? [], doubt };
}

/** Throws an `Obstacle` for a waiting pod's bad annotation. A running pod counts against its queue all the same. */
export function applicationOf(pod: Pod, surroundings: Surroundings): PodApplication {
  const { namespace, labels, annotations } = pod;
  const leniently = <Value>(read: () => Value, fallback: Value): Value => {
    const value = pod.nodeName ? attempt(read) : read();
    return value instanceof Obstacle ? fallback : value;
  };
  const readTags = (): StringMap => {
    const found = surroundings.get('namespaces', namespace);
    if (!found) throw new Obstacle(`namespace ${namespace} has not been seen yet`);
    return namespaceTags(namespace, found);
  };
  const named = (key: string): string | undefined => labels[key] || leniently(() => nameIn(pod, key), undefined);
  const given = named(podKeys.applicationId) || applicationLabels.map((key) => labels[key]).find(Boolean);
  return {
    namespace,
    // YuniKorn's admission controller writes this ending when each pod is to be an application, as it has no uid yet.
    name: given?.replace(/-uniqueautogen$/, `-${pod.uid}`) || generatedName(namespace),
    queue: named(podKeys.queue) || labels.queue || '',
    ...leniently(() => userOf(pod, surroundings), { user: defaultUser, groups: [], doubt: undefined }),
    gangOwner: annotations[podKeys.taskGroups] ? (pod.controller?.uid ?? pod.uid) : '',
    namespaceTags: leniently(readTags, {}),
    // A gang that has begun to run needs no placeholders.
    taskGroups: pod.nodeName ? undefined : taskGroupsOf(pod, surroundings),
  };
}
